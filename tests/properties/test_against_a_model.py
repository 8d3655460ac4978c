from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.properties.machine import Machine


def test_any_order_of_operations_agrees_with_a_plain_model(long):
    effort = settings(
        max_examples=150 if long else 12,
        stateful_step_count=60 if long else 30,
        suppress_health_check=list(HealthCheck),
        # Shrinking replays whole histories, and would take minutes to report a failure.
        phases=[Phase.generate],
    )
    run_state_machine_as_test(Machine, settings=effort)
