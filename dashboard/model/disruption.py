"""What decides whether a pod may be evicted, and whether its Job survives that."""

from dashboard.model.meta import LabelSelector, Object, Record


class BudgetSpec(Record, frozen=True):
    selector: LabelSelector | None = None
    """None selects no pod, and an empty one all of the namespace."""
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Record, frozen=True):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0


class PodDisruptionBudget(Object, frozen=True):
    GROUP, KIND, PLURAL = "policy", "PodDisruptionBudget", "poddisruptionbudgets"

    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()

    def covers(self, pod: Object) -> bool:
        selector = self.spec.selector
        return selector is not None and pod.namespace == self.namespace and selector.matches(pod.labels)


class OnExitCodes(Record, frozen=True):
    operator: str = "In"
    values: tuple[int, ...] = ()


class OnPodCondition(Record, frozen=True):
    type: str = ""
    status: str = "True"


class PodFailureRule(Record, frozen=True):
    action: str = ""
    on_exit_codes: OnExitCodes | None = None
    on_pod_conditions: tuple[OnPodCondition, ...] = ()


class PodFailurePolicy(Record, frozen=True):
    rules: tuple[PodFailureRule, ...] = ()

    def action_on_disruption(self, exit_code: int) -> str:
        """For a pod with the condition DisruptionTarget. Mirrors Kubernetes v1.34 `matchPodFailurePolicy`."""
        for rule in self.rules:
            if codes := rule.on_exit_codes:
                if (exit_code in codes.values) == (codes.operator == "In"):
                    return rule.action
            elif OnPodCondition("DisruptionTarget") in rule.on_pod_conditions:
                return rule.action
        return "Count"


class JobSetFailureRule(Record, frozen=True):
    action: str = ""


class JobSetFailurePolicy(Record, frozen=True):
    max_restarts: int = 0
    rules: tuple[JobSetFailureRule, ...] = ()
