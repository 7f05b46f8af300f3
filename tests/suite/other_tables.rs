//! Interval files, frequency files, and tables in memory.

use genoscore::table::{
    ColumnValues, Frequencies, Gwas, GwasOptions, ScoreTable, TableColumns, TableInput, VariantSet,
    WeightColumnNames, Weights, read_sample_list,
};
use genoscore::variant::{Chrom, Variant};
use genoscore::{Context, Error, FaultKind};

use crate::common::*;

#[test]
fn variant_set_reads_intervals_with_titles_or_commas() {
    let directory = TestDirectory::new();
    let read = |text: &str| {
        directory.write("set", text);
        let mut set = VariantSet::default();
        set.read(directory.path("set"), &Context::default()).map(|()| set)
    };
    for text in
        ["Table 2 enhancers\n\nchr1\t1999\t2000\n", "chr1\t1,999\t2,000\n", "track name=x\nchr1 1999 2000\n"]
    {
        let set = read(text).unwrap();
        let contains =
            |pos| set.contains(&Variant { chrom: Chrom::from_number(1), pos, ..Variant::default() });
        assert_eq!([1999, 2000, 2001].map(contains), [false, true, false], "{text}");
    }
    assert!(matches!(read("chr1\tx\t20000\nchr1\t1999\t2000\n"), Err(Error::Input { line: Some(1), .. })));
}

#[test]
fn frequencies_read_rejects_file_without_rows() {
    let directory = TestDirectory::new();
    directory.write("f", "#CHROM\tID\tREF\tALT\tALT_FREQS\n");
    let error = Frequencies::read(directory.path("f"), &Context::default()).unwrap_err();
    assert!(
        error.kind() == Some(FaultKind::InvalidInput) && error.to_string().contains("no rows"),
        "{error}"
    );
}

fn create_input(header: &str, columns: Vec<ColumnValues>) -> TableInput {
    TableColumns::new("frame", header.split_whitespace().map(String::from).collect(), columns).unwrap().into()
}

#[test]
fn columns_keep_exact_values_and_line_numbers_across_chunks() {
    let context = Context::default();
    let mut betas: Vec<f64> = (0..100_000).map(|index| f64::from(index).sin() / 7.0).collect();
    let create_table = |betas: &[f64]| {
        let ids = ColumnValues::from_texts((0..betas.len()).map(|index| format!("rs{index}")));
        let alleles = ColumnValues::from_texts(betas.iter().map(|_| "G"));
        let p_values = ColumnValues::Integers(vec![1; betas.len()]);
        create_input("SNP A1 P BETA", vec![ids, alleles, p_values, ColumnValues::Floats(betas.to_vec())])
    };
    let read_weights = |input| Weights::read(input, &WeightColumnNames::default(), &context);
    let weights = read_weights(create_table(&betas)).unwrap();
    assert!(weights.scores[0].name == "frame" && weights.scores[0].weights == betas);
    assert!(read_weights(create_table(&[])).unwrap_err().to_string().contains("no rows"));

    betas[70_000] = f64::NAN;
    let options = GwasOptions { needs_effects: true, ..GwasOptions::default() };
    let gwas = Gwas::read_input(create_table(&betas), &options, &context).unwrap();
    assert_eq!((gwas.counts.incomplete, gwas.get_beta(70_000)), (1, betas[70_001]));
    betas[70_000] = f64::INFINITY;
    let error = read_weights(create_table(&betas)).unwrap_err();
    assert!(
        matches!(&error, Error::Input { path, line: Some(70_002), .. } if path == "frame.tsv"),
        "{error}"
    );
}

#[test]
fn columns_keep_ids_with_delimiters_quotes_and_formulas() {
    let context = Context::default();
    let ids = ["007", "a\tb", "c \"d\"", "=1+1"];
    let input =
        create_input("IID S", vec![ColumnValues::from_texts(ids), ColumnValues::Integers(vec![1, 2, 3, 4])]);
    let table = ScoreTable::read(&input, &[], &context).unwrap();
    assert!(table.samples.iter().map(|sample| sample.iid).eq(ids.map(str::as_bytes)));
    let list = create_input("", vec![ColumnValues::Integers(vec![7, 8])]);
    assert_eq!(read_sample_list(list, &context).unwrap().len(), 2);
}

#[test]
fn table_columns_rejects_unequal_lengths() {
    let columns = vec![ColumnValues::Integers(vec![1]), ColumnValues::Integers(vec![1, 2])];
    assert!(TableColumns::new("frame", Vec::new(), columns.clone()).is_err());
    assert!(TableColumns::new("frame", vec!["A".into(); 2], columns[..1].to_vec()).is_err());
}
