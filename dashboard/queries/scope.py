"""Which namespaces a viewer may see. Everything is computed on the whole cluster, and only queries apply this."""

from msgspec import Struct
from msgspec.structs import replace


class Scope(Struct, frozen=True):
    namespaces: frozenset[str] | None = None
    """A tenant's namespaces. None stands for an operator, who sees all of them."""
    only: str = ""
    """The one namespace that the viewer has asked for. It narrows lists, and withholds nothing."""
    gated: bool = False
    """`gate.ask` sets this while it answers, and nothing else may."""

    @property
    def is_tenant(self) -> bool:
        return self.namespaces is not None

    def sees(self, namespace: str) -> bool:
        """Everyone sees cluster-scoped objects, whose namespace is empty."""
        if self.namespaces is not None and not self.gated:
            raise RuntimeError("A tenant's question must be put through dashboard.queries.gate.ask.")
        if not namespace:
            return True
        return self.only in ("", namespace) and (self.namespaces is None or namespace in self.namespaces)

    def sees_ref(self, ref: str) -> bool:
        """A Namespace is cluster-scoped, yet only its own tenants see it."""
        kind, _, rest = ref.partition("/")
        first, is_namespaced, _ = rest.partition("/")
        return self.sees(first if is_namespaced or (kind == "Namespace" and self.is_tenant) else "")

    def within(self, namespace: str | None) -> "Scope":
        """This Scope narrowed to one namespace, if one is given."""
        return replace(self, only=namespace) if namespace else self

    def __and__(self, other: "Scope") -> "Scope":
        """What both may see."""
        if self.namespaces is None or other.namespaces is None:
            return other if self.namespaces is None else self
        return Scope(self.namespaces & other.namespaces)


WHOLE_CLUSTER = Scope()
