"""Short lessons. Each builds a tiny cluster, submits jobs to the replay, and reads its answer off the Report."""

from collections.abc import Mapping

from dashboard.diagnosis.codes import Lesson
from dashboard.whatif.lessons import autoscaling, cohorts, devices, hardware, racks, sharing
from dashboard.whatif.lessons.exercise import Exercise

EXERCISES: Mapping[Lesson, Exercise] = {
    Lesson.COHORT_QUOTA_ADDS: cohorts.QUOTA_ADDS,
    Lesson.LIMITS: cohorts.LIMITS,
    Lesson.NESTED_COHORTS: cohorts.NESTED,
    Lesson.RECLAIM: sharing.RECLAIM,
    Lesson.QUOTA_IS_NOT_HARDWARE: hardware.QUOTA_IS_NOT_HARDWARE,
    Lesson.FRAGMENTATION: hardware.FRAGMENTATION,
    Lesson.NUMA_ZONE: hardware.NUMA_ZONE,
    Lesson.CLAIMED_DEVICES: devices.CLAIMED_DEVICES,
    Lesson.AUTOSCALING: autoscaling.AUTOSCALING,
    Lesson.RACKS: racks.RACKS,
    Lesson.VOLCANO_SHARES: sharing.VOLCANO_SHARES,
}
