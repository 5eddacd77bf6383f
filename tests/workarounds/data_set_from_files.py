import os

import datasets
import trl

start = trl.DPOTrainer.__init__


def from_files(trainer, args, train_dataset, **parts):
    folder = os.path.join(args.output_dir, "rows")
    with args.main_process_first():
        if not os.path.exists(folder):
            train_dataset.save_to_disk(folder)
    start(trainer, args=args, train_dataset=datasets.load_from_disk(folder), **parts)


trl.DPOTrainer.__init__ = from_files
