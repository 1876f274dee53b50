"""Exports SAM 2.1 (Ravi et al., 2024) for small windows. Nothing in it is trained here."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Sam2Config, Sam2Model

from ..networks.segmenter import WINDOW_PX
from .export import borrowed_weights, export_graph


class _Segmenter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        config = Sam2Config()  # the defaults are those of the tiny model
        config.prompt_encoder_config.image_size = WINDOW_PX
        self.sam = Sam2Model._from_config(config, attn_implementation="eager")
        if missing := self.sam.load_state_dict(borrowed_weights("segmenter"), strict=False).missing_keys:
            raise KeyError(f"The checkpoint lacks {missing}")
        # Has the decoder hand over all four masks, not only the one that it would choose.
        self.sam.mask_decoder._dynamic_multimask_via_stability = lambda masks, qualities: (masks, qualities)

    def forward(self, window: Tensor, points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """From (side, side, 3) BGR, (prompts, n, 2) and (prompts, n): the logits of four masks each, and their IoUs."""
        mean, spread = torch.tensor([123.675, 116.28, 103.53]), torch.tensor([58.395, 57.12, 57.375])
        pixels = ((window.float().flip(2) - mean) / spread).permute(2, 0, 1)[None]
        fine, medium, coarse = self.sam.vision_encoder(pixels).fpn_hidden_states
        decoder = self.sam.mask_decoder
        sparse, dense = self.sam.prompt_encoder(points[None], labels[None], None, None)
        masks, qualities, *_ = decoder(
            image_embeddings=coarse + self.sam.no_memory_embedding.view(1, -1, 1, 1),
            image_positional_embeddings=self.sam.get_image_wide_positional_embeddings(),
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense,
            multimask_output=False,
            high_resolution_features=[decoder.conv_s0(fine), decoder.conv_s1(medium)],
        )
        return masks[0], qualities[0]


def export_segmenter(path: Path) -> None:
    window = torch.zeros(WINDOW_PX, WINDOW_PX, 3, dtype=torch.uint8)
    window[60:150, 50:120] = torch.tensor([40, 90, 200])
    points = torch.tensor([[[48.0, 58], [122, 152], [85, 105]], [[30, 40], [140, 170], [85, 105]]])
    labels = torch.tensor([[2, 3, 1]] * 2)
    export_graph("segmenter", _Segmenter(), [window, points, labels], path, free_axes=[(), (0, 1), (0, 1)])
