"""SFT under RevThink's joint objective.

A row's loss is the mean over its tasks (three with a reversal, else one) of the mean loss on that task's target
tokens. A step's loss is the mean over its rows.
"""

from dataclasses import dataclass
from typing import Any

import torch
from trl.data_utils import apply_chat_template
from trl.trainer.sft_trainer import DataCollatorForVisionLanguageModeling, SFTTrainer

from verimill.export.examples import said
from verimill.training.models import pictures


@dataclass
class Collator:
    """Puts all the tasks of the given rows into one batch, each with its share of its row's loss."""

    processor: Any

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        examples = [self._chat(example) for row in rows for example in row["examples"]]
        batch = dict(DataCollatorForVisionLanguageModeling(self.processor, completion_only_loss=True)(examples))
        shares = [1 / len(row["examples"]) for row in rows for _ in row["examples"]]
        return batch | {"shares": torch.tensor(shares)}

    def _chat(self, example: dict[str, Any]) -> dict[str, Any]:
        chat = {"prompt": said("user", example["prompt"]), "completion": said("assistant", example["completion"])}
        if not hasattr(self.processor, "image_processor"):  # a text model's template takes no lists of parts
            return {**apply_chat_template(chat, self.processor), "images": []}
        return {**chat, "images": pictures(example["images"])}


class JointTrainer(SFTTrainer):
    loss_is_scaled_for_ga: Any = True  # `compute_loss` divides by the rows of the whole step

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> tuple[list[Any], Any]:
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        return batches, round(sum(float(batch["shares"].sum()) for batch in batches))

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        shares = inputs.pop("shares")
        # The fused head gives log-probabilities, zero off the targets, without ever holding all the logits.
        outputs = model(**inputs, use_cache=False, fused_lm_head=True)
        losses = -outputs.log_probs.sum(1) / outputs.label_mask.sum(1)
        return (losses * shares).sum() / num_items_in_batch
