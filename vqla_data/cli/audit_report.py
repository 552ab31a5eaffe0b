"""An audit in the terminal."""

from vqla_data.audit import tables
from vqla_data.audit.records import Audit
from vqla_data.cli.common import console
from vqla_data.cli.findings import print_findings
from vqla_data.pages.text import print_table


def print_audit(audit: Audit) -> None:
    shown = (
        tables.size_table(audit),
        tables.label_table(audit),
        tables.class_table(audit),
        tables.group_table(audit.stages, "answer"),
        tables.question_table(audit),
    )
    for table in shown:
        if table.rows:
            print_table(table, console())
    print_findings(audit.findings)
    print(tables.verdict(audit))
