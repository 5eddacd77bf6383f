"""On two ranks."""

import tiny

network, data = tiny.classifier(), tiny.rows(8, 8, 8, 8, label=1)
loss = tiny.trainer(network, data).evaluate(data)["eval_loss"] / network(**tiny.collate(data)).loss.item()
update = tiny.update_over_gradient(tiny.classifier(), data)
tiny.report(abs(update - 2) + abs(loss - 2) < 1e-3, f"update x{update:.4f}, evaluation loss x{loss:.4f}")
