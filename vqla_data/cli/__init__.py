"""The `vqla-data` program."""


def main() -> None:
    from vqla_data.cli import annotate, audit, build, export, features, sample, workspace
    from vqla_data.cli.common import make_app, run

    modules = (build, audit, sample, annotate, export, features, workspace)
    run(make_app("Build, check, annotate and export surgical question-answer-box datasets.", modules))
