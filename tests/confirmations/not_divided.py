import tiny

ratio = tiny.update_over_gradient(
    tiny.classifier(), tiny.rows(8, 8, 8, 8, label=1), gradient_accumulation_steps=2
)
tiny.report(
    abs(ratio - 2) < 1e-3, f"a classifier's update over two micro-batches is {ratio:.4f} times its gradient"
)
