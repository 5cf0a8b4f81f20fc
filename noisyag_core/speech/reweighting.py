"""`l2r` on speech."""

from typing import cast

import torch
from torch import Tensor

from noisyag_core.speech.backbone import Clips
from noisyag_core.training.methods.base import Batch
from noisyag_core.training.methods.reweighting import Reweighting


class ClipReweighting(Reweighting):
    """Each token has a weight of its own, and the trusted batch is whole clips of `dev_select`.

    From random weights it hardly learns, so it starts with a plain warm-up.
    """

    warm_up: float

    def weights(self, batch: Batch) -> Tensor:
        if batch.progress >= self.warm_up:
            return super().weights(batch)
        return torch.ones_like(batch.labels) / len(batch.labels)

    def trusted_batch(self, like: Batch) -> tuple[Tensor, Tensor]:
        clips = cast(Clips, self.setting.backbone)
        drawn = torch.randperm(len(clips.dev_select))[: len(like.inputs.frames)]
        rows = clips.rows_of(clips.dev_select[drawn.numpy()])
        return rows, clips.tokens[rows]
