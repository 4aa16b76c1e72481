"""From a job to its report."""

from importlib import import_module

from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report


def run(job: Job) -> Report:
    # Imported by name, so that a check without tables does not wait for DuckDB.
    module = import_module(f"{__package__}.checks.{job.uses.replace('-', '_')}")
    report = Report()
    try:
        with job.at_end:
            module.check(job, report)
    except Finding as finding:
        report.findings.append(finding.with_traceback(None))
    return report
