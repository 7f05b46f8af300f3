"""Errors, messages, threads and Ctrl-C."""

import logging
import os
import signal
import threading

import numpy as np
import pytest

import genoscore


@pytest.mark.parametrize(
    ("options", "exception", "pattern"),
    [
        ({"min_overlapp": 0.5}, TypeError, "'min_overlapp'"),
        ({"quiet": True}, TypeError, "'quiet'"),
        ({"weights": None}, TypeError, "`weights`"),
        ({"maf": [0.1, 0.2]}, TypeError, "`maf`"),
        ({"shard": "1/2"}, TypeError, "`shard`.*`partial`"),
        ({"min_overlap": -2}, ValueError, "`min_overlap`.*from 0 to 1"),
        ({"min_dp": 1.5}, ValueError, "`min_dp`"),
        ({"missing": "median"}, ValueError, "`missing`.*mean, zero"),
        ({"keep": []}, ValueError, "`keep`"),
    ],
)
def test_invalid_keyword_is_named(options, exception, pattern, example):
    with pytest.raises(exception, match=pattern):
        genoscore.score(**{"geno": example.geno, "weights": example.weights} | options)


def test_messages_name_keywords_not_flags(example):
    with pytest.raises(TypeError, match='`method="ldpred"`.*`ld`'):
        genoscore.weights(example.gwas, "ldpred")
    with pytest.raises(genoscore.Error, match="`pheno_name`"):
        genoscore.gwas(example.geno, example.pheno)


def test_missing_file_raises_os_error(example):
    with pytest.raises(FileNotFoundError) as caught:
        genoscore.clump(example.geno, "absent.tsv")
    assert caught.value.filename == "absent.tsv"


def test_error_in_frame_names_keyword_and_line(example):
    weights = example.frames["weights"].copy()
    weights.loc[3, "effect_weight"] = np.inf
    with pytest.raises(genoscore.Error, match="^weights.tsv, line 5") as caught:
        genoscore.score(example.geno, weights)
    assert (caught.value.path, caught.value.line, caught.value.results) == ("weights.tsv", 5, None)


def test_refused_score_raises_with_other_results(example):
    shifted = example.frames["weights"].assign(chr_position=lambda frame: frame.chr_position + 1)
    with pytest.raises(genoscore.Error, match="weights2") as caught:
        genoscore.score(example.geno, [example.weights, shifted])
    assert list(caught.value.results.scores.columns) == ["FID", "IID", "simulated"]
    assert caught.value.kind in ("BuildMismatch", "LowCoverage")


def test_notes_are_logged_and_nothing_is_printed(example, caplog, capfd):
    with caplog.at_level(logging.INFO, "genoscore"):
        results = genoscore.score(example.geno, example.weights)
    assert "Cohort: 400 samples, 660 variants." in results.notes
    assert caplog.messages == results.notes
    assert capfd.readouterr() == ("", "")
    with pytest.warns(UserWarning, match="negatively correlated"):
        genoscore.evaluate(np.arange(100.0), -np.arange(100.0) + np.sin(np.arange(100)))


def test_warning_goes_to_warnings_module(example):
    with pytest.warns(UserWarning, match="`h2`"):
        genoscore.weights(example.gwas, method="unadjusted", h2=0.5)


def stream_vcf(pipe, positions, after_header=lambda: None):
    """Writes a VCF from a Python thread, which runs only while the GIL is free."""

    def write():
        try:
            with open(pipe, "w") as file:
                file.write("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\n")
                after_header()
                file.writelines(f"1\t{pos}\t.\tA\tC\t.\t.\t.\tGT\t0/1\t1/1\n" for pos in positions)
        except BrokenPipeError:
            pass

    os.mkfifo(pipe)
    thread = threading.Thread(target=write)
    thread.start()
    return thread


def test_call_releases_gil(tmp_path):
    thread = stream_vcf(tmp_path / "pipe", range(1, 50_001))
    assert len(genoscore.qc(tmp_path / "pipe").variants) == 50_000
    thread.join()


def test_sigint_cancels_run_and_leaves_no_files(tmp_path):
    thread = stream_vcf(tmp_path / "pipe", range(1, 2**31), lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        genoscore.qc(tmp_path / "pipe", out=tmp_path / "run")
    # The writer ends only once the run has closed the pipe.
    thread.join()
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


def test_progress_callback_exception_cancels_run(tmp_path):
    def on_progress(stage, done, total):
        raise InterruptedError(stage)

    thread = stream_vcf(tmp_path / "pipe", range(1, 2**31))
    with pytest.raises(InterruptedError, match="reading"):
        genoscore.qc(tmp_path / "pipe", progress=on_progress)
    thread.join()


def test_installed_command_runs_demo(run_command, tmp_path):
    run_command("demo", "--out", tmp_path / "demo")
    assert "<svg" in (tmp_path / "demo.html").read_text()
