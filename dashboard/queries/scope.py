"""Which namespaces a viewer may see. Everything is computed on the whole cluster, and only queries apply this."""

from msgspec import Struct


class Scope(Struct, frozen=True):
    namespaces: frozenset[str] | None = None
    """None stands for all of them."""

    def sees(self, namespace: str) -> bool:
        """Everyone sees cluster-scoped objects, whose namespace is empty."""
        return self.namespaces is None or not namespace or namespace in self.namespaces

    def within(self, namespace: str | None) -> "Scope":
        """This Scope narrowed to one namespace, if one is given."""
        return Scope(frozenset([namespace] if self.sees(namespace) else [])) if namespace else self


WHOLE_CLUSTER = Scope()
