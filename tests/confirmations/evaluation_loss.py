"""On two ranks."""

import tiny

for name, data in (
    ("ragged rows", tiny.rows(3, 3, 20, 20, 4, 4, 5, 5)),
    ("5 equal rows", tiny.rows(*[4] * 5)),
):
    network = tiny.model()
    network.lm_head.weight.data *= 30  # so that rows differ in their loss
    mean = network(**tiny.collate(data)).loss.item()
    reported = tiny.trainer(network, data).evaluate(data)["eval_loss"]
    tiny.report(
        abs(reported / mean - 1) > 1e-4, f"{name}: eval_loss is {reported:.5f}, and the mean {mean:.5f}"
    )
