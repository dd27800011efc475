"""Steps that edit a scheduler's ConfigMap. They change the text in place, so that its comments and layout stay."""

import re
from collections.abc import Callable, Iterator

from dashboard.model.codec import to_builtins
from dashboard.model.core import ConfigMap
from dashboard.model.owners import Deployment
from dashboard.whatif.commands import restart_command
from dashboard.whatif.edits import set_field
from dashboard.whatif.fixes.step import Cost, FixCase, Step
from dashboard.whatif.patches import pointer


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
    for key, text in to_builtins(config_map).get("data", {}).items():
        if (rewritten := re.sub(pattern, replacement, text, count=1, flags=re.MULTILINE)) != text:
            yield Step(
                f"{summary} in {config_map.ref}{', and restart the program that reads it' if restart else ''}",
                Cost.POLICY,
                set_field(config_map, pointer("data", key), rewritten),
                commands=_restarts(case, config_map) if restart else (),
                notes=notes,
                topic=pattern,
            )
            return


def _restarts(case: FixCase, config_map: ConfigMap) -> tuple[str, ...]:
    lines = [
        restart_command(deployment)
        for deployment in case.index.in_namespace(Deployment, config_map.namespace)
        if any(v.config_map and v.config_map.name == config_map.name for v in deployment.spec.template.spec.volumes)
    ]
    return tuple(lines) or ("# then restart the program that reads this ConfigMap",)
