"""Steps that edit a scheduler's ConfigMap. Only a text that was kept whole is patched; any other gets a diff."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from dashboard.model.core import ConfigMap
from dashboard.model.owners import Deployment
from dashboard.model.settings_text import is_whole
from dashboard.whatif.commands import edit_command, restart_command
from dashboard.whatif.edit import NO_EDIT
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import changed, pointer

_BY_HAND = "Make the change by hand. The diff shows only the settings that queuelens reads, in a layout of its own."


def rewrite(
    case: FixCase,
    config_map: ConfigMap | None,
    summary: str,
    pattern: str,
    replacement: str | Callable[[re.Match[str]], str],
    *,
    restart: bool = False,
    notes: tuple[str, ...] = (),
) -> Iterator[Step]:
    """Replaces the first match. `restart` is for a program that reads its settings only when it starts."""
    if config_map is None:
        return
    for key, text in config_map.data.items():
        if (rewritten := re.sub(pattern, replacement, text, count=1, flags=re.MULTILINE)) != text:
            step = Step(
                f"{summary} in {config_map.ref}{', and restart the program that reads it' if restart else ''}",
                Cost.POLICY,
                set_field(config_map, pointer("data", key), rewritten),
                commands=_restarts(case, config_map) if restart else (),
                notes=notes,
                topic=pattern,
            )
            if not is_whole(text):  # a patch would write the trimmed text over the real one
                step = replace(
                    step,
                    run=NO_EDIT,
                    effect=step.run,
                    rewrite=(config_map, changed(config_map, {pointer("data", key): rewritten})),
                    commands=(edit_command(case.snapshot.source, config_map), *step.commands),
                    notes=(_BY_HAND, *notes),
                )
            yield step
            return


def _restarts(case: FixCase, config_map: ConfigMap) -> tuple[str, ...]:
    lines = [
        restart_command(case.snapshot.source, deployment)
        for deployment in case.index.in_namespace(Deployment, config_map.namespace)
        if any(v.config_map and v.config_map.name == config_map.name for v in deployment.spec.template.spec.volumes)
    ]
    return tuple(lines) or ("# then restart the program that reads this ConfigMap",)
