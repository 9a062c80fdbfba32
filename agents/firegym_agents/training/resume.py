"""The configuration with which a stored run goes on."""

from dataclasses import replace
from pathlib import Path

from firegym_agents.options import ScenarioOptions
from firegym_agents.policies.checkpoint import CHECKPOINT_FILE, CURVE_FILE, load_checkpoint
from firegym_agents.training.config import TrainConfig, stored_config
from firegym_agents.training.ppo_settings import PpoSettings
from firegym_agents.training.stored_scenario import check_same, recovered


def resumed_config(folder: Path, asked: TrainConfig) -> TrainConfig:
    """That of the run in `folder`, with the device, the scenario's module and the files' places that are `asked`."""
    named = asked.scenario.files()
    if asked.scenario.env != ScenarioOptions.env:
        named["env"] = asked.scenario.env
    if asked != type(asked)(resume=asked.resume, device=asked.device, scenario=ScenarioOptions(**named)):
        raise ValueError(
            "--resume continues with the run's own configuration; only --device, --env and the scenario's files can "
            "go with it"
        )
    path = folder / CHECKPOINT_FILE
    _, notes, memory = load_checkpoint(path)
    if not (memory and {"env_id", "config", "iteration", "env_steps", "history"} <= notes.keys()):
        raise ValueError(f"{path} holds a policy, but not the state of a training run")
    try:
        stored = stored_config(notes["config"])
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has a configuration that this firegym cannot continue: {error}") from error
    trained = {
        "gradient": notes["iteration"] >= stored.iterations,
        "evolution": notes["iteration"] >= stored.evolution.generations + bool(stored.evolution.teacher),
        "ppo": notes["env_steps"] >= stored.ppo.steps,
    }[stored.method]
    if trained and (not notes["history"] or (folder / CURVE_FILE).exists()):  # the curve is written last
        raise ValueError(f"the run in {folder} has finished, so there is nothing to resume")
    if stored.ppo.credit == "map":  # a stored run may hold a weight that it does not use, and that `nca_ppo` refuses
        stored = replace(stored, ppo=replace(stored.ppo, exploration=PpoSettings.exploration))
    check_same(notes, named)
    device = stored.device if asked.device == "auto" else asked.device
    return replace(stored, scenario=recovered(notes, folder, named), resume=folder, device=device)
