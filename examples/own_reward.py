"""Change the reward's weights and train: the dearer the retardant, the less of it an agent learns to drop.

The command line has the same names: firegym train --size 24 --retardant-weight 1
"""

from firegym_agents import ScenarioOptions, TrainConfig, evaluate, load, train

BRIEFLY = {"iterations": 100, "rate": 0.01, "curriculum": 10, "batch": 4, "ticks": 24, "validation_fires": 0}

for weight in (0.01, 1.0):
    run = train(TrainConfig(scenario=ScenarioOptions(size=24, retardant_weight=weight), **BRIEFLY))

    scenario = ScenarioOptions.of_run(run)  # an agent is scored on the default weights unless it is given its own
    outcomes = evaluate(load(run), scenario.env, fires=8, **scenario.arguments())
    print(f"at {weight} a cell: dropped {outcomes.retardant.mean():.1f}, burned {outcomes.burned.mean():.1f}")
