"""The `vqla-train` program."""


def main() -> None:
    from vqla_data.cli.common import make_app, run
    from vqla_data.runtime.allocator import reuse_freed_memory
    from vqla_train.cli import ask, compare, demo, methods, propose, score, sequence, watch

    reuse_freed_memory()
    modules = (demo, methods, sequence, compare, ask, watch, score, propose)
    run(make_app("Learn surgical question-answer-box datasets one after another, and score the result.", modules))
