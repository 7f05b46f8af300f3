//! Chromosome names, pseudo-autosomal regions and other species' autosomes.

use genoscore::genotype::StatedGenome;

use crate::common::*;
use crate::writers::read_w_scores;

#[test]
fn score_matches_chromosome_aliases_by_position() {
    let directory = TestDirectory::new();
    directory.write("w", "CHR BP A1 A2 BETA\n1 100 G A 1\n22 100 G A 10\nMT 100 G A 100\n");
    for names in [["chrom_1", "chrom_22", "chrom_MT"], ["NC_000001.11", "NC_000022.10", "NC_012920.1"]] {
        let sites = names.map(|name| parse_variant(&format!("{name} 100 . A G"), "02"));
        directory.write("g.vcf", format_vcf(&sites));
        directory.run("score --geno g.vcf --weights w --out o");
        assert_eq!(read_w_scores(&directory), [0.0, 122.0]);
    }
}

#[test]
fn is_pseudo_autosomal_uses_the_stated_build() {
    for (header, par1_last, par2_first) in [
        ("##contig=<ID=chrX,length=156040895>", 2_781_479, 155_701_383),
        ("##contig=<ID=1,length=249250621>", 2_699_520, 154_931_044),
        ("##contig=<ID=X,assembly=b37>", 2_699_520, 154_931_044),
        ("##reference=file:///ref/chm13v2.0.fa", 2_394_410, 153_925_835),
        ("##reference=hg19.fa\n##contig=<ID=chrX,length=156040895>", 2_781_479, 155_701_383),
        ("##reference=genome.fa", 2_781_479, 154_931_044),
    ] {
        let mut genome = StatedGenome::default();
        for line in header.lines() {
            genome.add_header_line(line.as_bytes());
        }
        let positions = [par1_last, par1_last + 1, par2_first - 1, par2_first];
        let actual = positions.map(|pos| genome.is_pseudo_autosomal(pos));
        assert_eq!(actual, [true, false, false, true], "{header}");
    }
}

#[test]
fn score_reads_23_to_26_as_autosomes_if_a_higher_number_exists() {
    let directory = TestDirectory::new();
    let sites = ["23 1", "24 2", "25 3", "26 4", "29 5", "MT 6"]
        .map(|locus| parse_variant(&format!("{locus} v{} A G", &locus[3..]), "122"));
    directory.write("w", "SNP A1 BETA\nv1 G 1\nv2 G 2\nv3 G 4\nv4 G 8\nv5 G 16\nv6 G 64\n");
    directory.write_bed("g", &sites);
    directory.write("g.vcf", format_vcf(&sites));
    directory.write_bed("first", &sites[..4]);
    directory.write_bed("last", &sites[4..]);
    let command = "score --geno first last --weights w --out o";
    directory.assert_fails_with(command, &["chromosome 29", "--autosome-count"]);
    for geno in ["g", "g.vcf", "last first", "first last --autosome-count 29"] {
        directory.run(&format!("score --geno {geno} --weights w --out o"));
        // MT stays haploid.
        assert_eq!(read_w_scores(&directory), [31.0 + 32.0, 62.0 + 64.0, 62.0 + 64.0], "{geno}");
    }
}

#[test]
fn score_treats_males_as_haploid_outside_the_stated_par() {
    let directory = TestDirectory::new();
    let vcf = format_vcf(&["X 2750000 a A G", "X 155000000 b A G"].map(|fields| parse_variant(fields, "22")));
    directory.write("s.psam", "#IID SEX\nS0 1\nS1 2\n");
    directory.write("w", "SNP A1 BETA\na G 1\nb G 10\n");
    for (length, male_score) in [(155_270_560, 21.0), (156_040_895, 12.0), (154_259_566, 21.0)] {
        directory.write("g.vcf", vcf.replace("#CHROM", &format!("##contig=<ID=X,length={length}>\n#CHROM")));
        directory.run("score --geno g.vcf --sample s.psam --weights w --haploid-x 01 --out o");
        assert_eq!(read_w_scores(&directory), [male_score, 22.0]);
    }
}
