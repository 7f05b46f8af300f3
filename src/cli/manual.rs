//! `genoscore completions` and `genoscore man`.

use std::io::{self, Cursor, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::console::{Console, copy_to_stdout};

pub fn print_completions(shell: Shell, mut parser: Command) -> u8 {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut parser, env!("CARGO_PKG_NAME"), &mut script);
    print_text(Ok(script))
}

pub fn print_man_page(parser: Command) -> u8 {
    print_text(render_man_page(parser.disable_help_subcommand(true)))
}

/// Renders one page, with a section for each subcommand.
fn render_man_page(mut parser: Command) -> io::Result<Vec<u8>> {
    parser.build();
    let mut page = Vec::new();
    let man = Man::new(parser.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    for command in parser.get_subcommands() {
        let mut text = Vec::new();
        let man = Man::new(command.clone());
        man.render_description_section(&mut text)?;
        man.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "").replace(".SH ", ".SS ");
        write!(page, ".SH \"genoscore {}\"\n{text}", command.get_name())?;
    }
    Ok(page)
}

/// Returns the exit status.
fn print_text(text: io::Result<Vec<u8>>) -> u8 {
    let result = copy_to_stdout(text.map(Cursor::new));
    u8::from(result.inspect_err(|error| Console::new(false).print_error(error)).is_err())
}
