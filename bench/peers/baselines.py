"""stable-baselines3's or SBX's side of the control cases, with no logging and no checks of arguments."""

from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from side import Task, mark, run
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

ENVIRONMENTS = {"ppo": "CartPole-v1", "sac": "Pendulum-v1"}
EPISODES = 16


def common(task: Task) -> dict[str, Any]:
    widths = [int(width) for width in task["hidden"].split(",")]
    optimiser = {} if task["library"] == "sbx" else {"optimizer_kwargs": {"fused": task["fused"]}}
    return {
        "policy": "MlpPolicy",
        "policy_kwargs": {"net_arch": widths, **optimiser},
        "batch_size": task["batchSize"],
        "gamma": task["gamma"],
        "seed": task["seed"],
        "device": task["device"],
    }


def ppo(task: Task) -> Any:
    kind = SubprocVecEnv if task["subprocesses"] else DummyVecEnv
    return import_module(task["library"]).PPO(
        env=make_vec_env(ENVIRONMENTS["ppo"], task["lanes"], vec_env_cls=kind),
        n_steps=task["horizon"],
        n_epochs=task["epochs"],
        learning_rate=lambda left: max(0, left) * task["learningRate"],
        clip_range=lambda left: max(0, left) * task["clip"],
        gae_lambda=task["lambda"],
        ent_coef=task["entropy"],
        vf_coef=task["valueWeight"],
        max_grad_norm=task["maxGradNorm"],
        **common(task),
    )


def sac(task: Task) -> Any:
    return import_module(task["library"]).SAC(
        env=make_vec_env(ENVIRONMENTS["sac"]),
        learning_rate=task["learningRate"],
        tau=task["tau"],
        learning_starts=task["warmup"],
        buffer_size=min(task["bufferSize"], task["steps"]),
        **common(task),
    )


def updates_of(task: Task, model: Any) -> int:
    if task["library"] == "sbx":
        return int(model.policy.actor_state.step)
    optimiser = model.policy.optimizer if task["trainer"] == "ppo" else model.actor.optimizer
    return int(next(iter(optimiser.state.values()))["step"])


def main(task: Task) -> dict[str, Any]:
    torch.distributions.Distribution.set_default_validate_args(False)
    model = {"ppo": ppo, "sac": sac}[task["trainer"]](task)

    def on_step(*_: Any) -> bool:
        if model.num_timesteps % 200 == 0:
            mark(model.num_timesteps)
        return True

    model.learn(task["steps"], callback=on_step, log_interval=None)
    episodes = make_vec_env(ENVIRONMENTS[task["trainer"]], EPISODES, seed=task["seed"] + 1000)
    reward, _ = evaluate_policy(model, episodes, EPISODES)
    mark(model.num_timesteps)
    model.save(Path(task["folder"]) / "policy")
    return {"updates": updates_of(task, model), "reward": float(reward)}


if __name__ == "__main__":
    run(main)
