//! The import order of docs/architecture.md, checked on the parsed source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

/// A module may import only the modules before it.
const IMPORT_ORDER: &str = "
    base::hash base::error base::option_name base::formula base::simd_level base::context base::parallel
    base::string_table base::variant base::sample
    numeric::kernel numeric::linalg numeric::stats
    io::input io::liftover io::writer io::container io::lists io::table io::genotype io::study io::partial
    compute::harmonize compute::engine compute::panel compute::ld
    analysis::score analysis::qc analysis::association analysis::clumping analysis::method analysis::evaluate
    analysis::adjust analysis::grid analysis::compare analysis::forecast analysis::simulate
    export::output export::report
    command cli python";

type ModulePath = Vec<String>;

/// The paths that one file names, outside its unit tests.
#[derive(Default)]
struct Module {
    /// The path of each name that a `use` declares.
    imports: BTreeMap<String, Vec<String>>,
    paths: Vec<Vec<String>>,
    use_prefix: Vec<String>,
}

impl<'ast> Visit<'ast> for Module {
    fn visit_item_mod(&mut self, item: &'ast syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}

    fn visit_use_path(&mut self, path: &'ast syn::UsePath) {
        self.use_prefix.push(path.ident.to_string());
        visit::visit_use_path(self, path);
        self.use_prefix.pop();
    }

    fn visit_use_name(&mut self, name: &'ast syn::UseName) {
        self.add_import(&name.ident, &name.ident);
    }

    fn visit_use_rename(&mut self, rename: &'ast syn::UseRename) {
        self.add_import(&rename.ident, &rename.rename);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

impl Module {
    fn add_import(&mut self, name: &syn::Ident, alias: &syn::Ident) {
        let mut path = self.use_prefix.clone();
        path.extend((name != "self").then(|| name.to_string()));
        let alias = if alias == "self" { path[path.len() - 1].clone() } else { alias.to_string() };
        self.imports.insert(alias, path.clone());
        self.paths.push(path);
    }
}

fn parse_modules(directory: &Path, parent: &[String], modules: &mut BTreeMap<ModulePath, Module>) {
    for entry in directory.read_dir().unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let path = if name == "lib" { Vec::new() } else { [parent, &[name.to_owned()]].concat() };
        if file.is_dir() {
            parse_modules(&file, &path, modules);
        } else if file.extension() == Some("rs".as_ref()) && name != "main" && name != "tests" {
            let syntax = syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap();
            modules.entry(path).or_default().visit_file(&syntax);
        }
    }
}

/// The module that defines the item at `path`, through any re-exports. `None` for other crates' items.
fn resolve_path(
    modules: &BTreeMap<ModulePath, Module>,
    origin: &[String],
    path: &[String],
) -> Option<ModulePath> {
    let mut current = origin.to_vec();
    for (index, segment) in path.iter().enumerate() {
        let child = [&current[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => current.clear(),
            "super" => _ = current.pop(),
            "self" => {}
            _ if modules.contains_key(&child) => current = child,
            _ => {
                return match modules
                    .get(&current)?
                    .imports
                    .get(segment)
                    .filter(|import| import[0] != *segment)
                {
                    Some(import) => resolve_path(modules, &current, &[import, &path[index + 1..]].concat()),
                    None => (index > 0).then_some(current),
                };
            }
        }
    }
    Some(current)
}

/// Each pair of sibling modules of which the first depends on the second, with one path as the evidence.
fn find_sibling_dependencies() -> BTreeMap<(String, String), String> {
    let mut modules = BTreeMap::new();
    parse_modules(Path::new("src"), &[], &mut modules);
    let mut dependencies = BTreeMap::new();
    for (origin, module) in &modules {
        for path in &module.paths {
            let Some(target) = resolve_path(&modules, origin, path) else { continue };
            if let Some(depth) = origin.iter().zip(&target).position(|(a, b)| a != b) {
                let evidence = format!("{} names {}", origin.join("::"), path.join("::"));
                dependencies.insert((origin[..=depth].join("::"), target[..=depth].join("::")), evidence);
            }
        }
    }
    assert!(dependencies.contains_key(&("analysis".into(), "io".into())), "paths are not being resolved");
    dependencies
}

#[test]
fn modules_import_only_earlier_modules() {
    let find_rank = |name: &str| {
        let mut order = IMPORT_ORDER.split_whitespace();
        order.position(|entry| entry == name || entry.starts_with(&format!("{name}::")))
    };
    let mut violations = Vec::new();
    for ((origin, target), evidence) in find_sibling_dependencies() {
        let parent = origin.rsplit_once("::").map(|(parent, _)| parent);
        if parent.is_some_and(|parent| !IMPORT_ORDER.contains(&format!(" {parent}::"))) {
            continue;
        }
        match (find_rank(&origin), find_rank(&target)) {
            (Some(origin_rank), Some(target_rank)) if target_rank < origin_rank => {}
            (Some(_), Some(_)) => violations.push(format!("{target} is after {origin}, but {evidence}")),
            _ => violations.push(format!("{origin} or {target} is not in IMPORT_ORDER")),
        }
    }
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn sibling_modules_form_no_cycle() {
    let mut dependencies = find_sibling_dependencies();
    // A module that lacks dependencies or dependents is on no cycle. Remove those until none is left.
    loop {
        let (origins, targets): (BTreeSet<_>, BTreeSet<_>) = dependencies.keys().cloned().unzip();
        let edge_count = dependencies.len();
        dependencies.retain(|(origin, target), _| targets.contains(origin) && origins.contains(target));
        if dependencies.len() == edge_count {
            break;
        }
    }
    assert!(dependencies.is_empty(), "\n{}", Vec::from_iter(dependencies.into_values()).join("\n"));
}
