"""What the back ends on tensors share."""

from torch import Tensor

from firegym.core.stages import Repeat, Stage

Fields = dict[str, Tensor]  # those of a `State`, and the action


class Backend:
    def run(self, stage: Stage, fields: Fields) -> Fields:
        """The fields after the stage. No tensor is changed."""
        raise NotImplementedError

    def where_set(self, flag: str, stage: Stage, fields: Fields) -> Fields:
        """What the stage changes, if it runs only for the fires with this flag. The flags are read back."""
        rows = fields[flag].nonzero()[:, 0]
        if len(rows) in (0, len(fields[flag])):
            return self.run(stage, fields) if len(rows) else {}
        chosen = {
            name: fields[name].index_select(0, rows) for name in {"heat", *stage.reads, *stage.writes} & fields.keys()
        }
        changed = self.run(stage, fields | chosen)
        return {name: fields[name].index_copy(0, rows, changed[name]) for name in stage.writes}

    def again(self, stage: Repeat, fields: Fields) -> Fields:
        """The fields after all its rounds but the first."""
        while changes := self.where_set(stage.flag, stage.body, fields):
            fields = fields | changes
        return fields
