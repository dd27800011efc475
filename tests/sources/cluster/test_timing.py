from dashboard.sources.cluster.timing import Backoff


def test_pauses_double_up_to_the_limit_with_jitter_and_start_over():
    backoff = Backoff(1)

    pauses = [backoff.pause(8) for _ in range(6)]
    backoff.reset()

    assert all(most / 2 <= pause <= most for pause, most in zip(pauses, [1, 2, 4, 8, 8, 8], strict=True))
    assert len(set(pauses[3:])) == 3
    assert backoff.pause(8) <= 1
