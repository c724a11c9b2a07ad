"""The standard profile's baseline run, in PyTorch: one attention block on cached states."""

import numpy as np
import torch
import work
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional
from transformers import AutoModel

WIDTH, HEADS, SIZE, EPOCHS, LAYER = 768, 12, 64, 2, 3


def head(outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, 256), nn.Tanh(), nn.Linear(256, outputs))


class Top(nn.Module):
    """Only the first token asks. If `folded`, no other token passes through a dense layer."""

    def __init__(self, attention: nn.Module, folded: bool) -> None:
        super().__init__()
        self.inner, self.output, self.folded = attention.self, attention.output, folded
        self.classifier, self.adversary = head(3), head(1)

    def attend(self, x: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        query = self.inner.query(x[:, 0]).view(len(x), HEADS, -1)
        layers = self.inner.key, self.inner.value
        if not self.folded:
            key, value = (each(x).unflatten(2, (HEADS, -1)).transpose(1, 2) for each in layers)
            mask = real[:, None, None]
            return functional.scaled_dot_product_attention(query[:, :, None], key, value, mask)
        key, value = (each.weight.view(HEADS, -1, WIDTH) for each in layers)
        folded = (query.transpose(0, 1) / 8 @ key).transpose(0, 1)
        weights = (folded @ x.mT).masked_fill(~real[:, None], -1e9).softmax(-1)
        attended = ((weights @ x).transpose(0, 1) @ value.mT).transpose(0, 1)
        return attended + self.inner.value.bias.view(HEADS, -1)

    def forward(self, x: torch.Tensor, real: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features = self.output(self.attend(x, real).flatten(1), x[:, 0])
        return features, self.classifier(features), self.adversary(features.detach())[:, 0]


class Run:
    """Holds the states in memory, pads a batch to its longest text, and uses fused Adam."""

    def __init__(self, folded: bool, compiled: bool, mixed: bool) -> None:
        self.inputs = inputs = work.inputs()
        self.mixed = mixed
        torch.manual_seed(0)
        attention = AutoModel.from_pretrained(inputs["model"]).encoder.layer[LAYER].attention
        self.top = Top(attention, folded)
        self.start = {name: each.clone() for name, each in self.top.state_dict().items()}
        self.model = torch.compile(self.top, dynamic=True) if compiled else self.top
        self.states = torch.from_numpy(np.fromfile("states.f32", "float32")).view(-1, WIDTH)
        self.lengths = torch.tensor(inputs["lengths"])
        self.starts, self.labels = (
            self.lengths.cumsum(0) - self.lengths,
            torch.tensor(inputs["label"]),
        )
        self.aae = torch.tensor([each == "AAE" for each in inputs["dialect"]]).float()
        self.tagged = torch.tensor([each != "" for each in inputs["dialect"]])

    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
        at = torch.arange(self.lengths[rows].max())
        real = at < self.lengths[rows, None]
        states = functional.embedding(self.starts[rows, None] + at * real, self.states)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.mixed):
            return tuple(each.float() for each in self.model(states, real))

    def sorted(self, rows: torch.Tensor) -> torch.Tensor:
        return rows[self.lengths[rows].argsort(stable=True)]

    def train(self) -> None:
        rows, top = torch.tensor(self.inputs["train"]), self.top.train()
        batches = []
        for _ in range(EPOCHS):
            pools = rows[torch.randperm(len(rows))].split(50 * SIZE)
            epoch = [batch for pool in pools for batch in self.sorted(pool).split(SIZE)]
            batches += [epoch[at] for at in torch.randperm(len(epoch))]
        groups = [
            {"params": [*top.inner.parameters(), *top.output.parameters()], "lr": 3e-4},
            {"params": [*top.classifier.parameters(), *top.adversary.parameters()], "lr": 1e-3},
        ]
        optimiser, steps = torch.optim.Adam(groups, fused=True), len(batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda at: min((at + 0.5) / steps / 0.1, (1 - at / steps) / 0.9)
        )
        weights = self.labels[rows].bincount() ** -0.25
        for batch in batches:
            _, logits, guess = self.forward(batch)
            loss = functional.cross_entropy(logits, self.labels[batch], weights)
            tagged = self.tagged[batch].float()
            loss += functional.binary_cross_entropy_with_logits(guess, self.aae[batch], tagged)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()

    @torch.no_grad()
    def predict(self, part: str) -> tuple[torch.Tensor, ...]:
        self.top.eval()
        rows = self.sorted(torch.tensor(self.inputs[part]))
        outputs = [self.forward(batch) for batch in rows.split(SIZE)]
        return rows, *map(torch.cat, zip(*outputs, strict=True))

    def __call__(self) -> None:
        self.top.load_state_dict(self.start)
        self.train()
        (seen, features, *_), (rows, unseen, logits, _) = map(self.predict, ("validation", "test"))
        probe = make_pipeline(
            StandardScaler(), LogisticRegression(C=0.05, class_weight="balanced", max_iter=500)
        )
        with threadpool_limits(1, "blas"):
            probe.fit(
                features[self.tagged[seen]].numpy(), self.aae[seen][self.tagged[seen]].numpy()
            )
            probe.predict_proba(unseen.numpy())
        work.check_accuracy(logits.numpy(), self.labels[rows].numpy())
