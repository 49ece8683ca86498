"""Completes the user's Accelerate config, and runs `accelerate launch` on it: launch.py FOLDER REQUEST"""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lifeline import Refusal, hold, tell

Config = dict[str, Any]

# Not among the requirements, since it needs a compiler and few runs need it.
DEEPSPEED = "deepspeed==0.20.3"


def read_config(file: str) -> Config:
    import yaml

    try:
        config = yaml.safe_load(Path(file).read_text())
    except (OSError, yaml.YAMLError) as error:
        raise Refusal(f"{file} cannot be read ({error}). Mend it.") from error
    if not isinstance(config, dict):
        raise Refusal(f"{file} is not an Accelerate config. Make one with: accelerate config")
    if config.get("distributed_type") == "FSDP" and str((config.get("fsdp_config") or {}).get("fsdp_version")) != "2":
        raise Refusal(f"{file} asks for FSDP 1. Put fsdp_version: 2 in its fsdp_config.")
    return config


def within_given_gpus(config: Config, is_chosen: bool) -> Config:
    """Accelerate would put `gpu_ids` in place of CUDA_VISIBLE_DEVICES. Here they can only narrow it, and not --gpus."""
    ids = config.get("gpu_ids")
    wanted = [] if ids in (None, "all") else re.findall(r"[\w/-]+", str(ids))
    given = os.environ.get("CUDA_VISIBLE_DEVICES")
    allowed = wanted if given is None else re.findall(r"[\w/-]+", given)
    used = allowed if is_chosen else [each for each in wanted if each in allowed] or allowed
    if used:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(used)
    is_overruled = bool(wanted) and set(used) != set(wanted)
    passed_over = ["gpu_ids"] if is_overruled else []
    # With several hosts, each must read the same number from the config.
    is_sized = (is_chosen or is_overruled) and used and config.get("num_machines", 1) == 1
    if is_sized and config.get("num_processes") not in (None, len(used)):
        passed_over.append("num_processes")
    if passed_over:
        source = "--gpus" if is_chosen else "CUDA_VISIBLE_DEVICES"
        cards = ",".join(used) or "none"
        tell("note", f"{source} comes before the config's {' and '.join(passed_over)}. GPUs in use: {cards}.")
    return {name: value for name, value in config.items() if name not in ("gpu_ids", *passed_over)}


def own_deepspeed_file(file: str, private: Path) -> tuple[str, str | None]:
    """A copy without what Reins decides, and the precision if the file settles that."""
    try:
        settings = json.loads(Path(file).expanduser().read_text())
        types = {name: settings[name].get("enabled") for name in ("bf16", "fp16") if name in settings}
    except (OSError, ValueError, AttributeError) as error:
        raise Refusal(f"The DeepSpeed file {file} cannot be read ({error}). Mend it.") from error
    kept = {name: value for name, value in settings.items() if name not in ("optimizer", "scheduler", "bf16", "fp16")}
    sizes = dict.fromkeys(("train_batch_size", "train_micro_batch_size_per_gpu", "gradient_clipping"), "auto")
    copy = private / "deepspeed.json"
    copy.write_text(json.dumps(kept | sizes | {"gradient_accumulation_steps": 1}))
    settled = "no" if types and all(each is False for each in types.values()) else None
    return str(copy), next((name for name, enabled in types.items() if enabled is True), settled)


def complete(config: Config, request: Config, private: Path) -> Config:
    import torch

    gpus = 0 if config.get("use_cpu") else torch.cuda.device_count()
    hosts, host = config.get("num_machines", 1), request.get("host", 0)
    processes = request.get("processes") or config.get("num_processes") or hosts * max(gpus, 1)
    if request.get("hasGpus") and not gpus and not config.get("use_cpu"):
        raise Refusal(
            f"PyTorch {torch.__version__} cannot use this machine's GPUs. Install a build that suits the driver, "
            "or train on the CPU by setting CUDA_VISIBLE_DEVICES to nothing."
        )
    if hosts > 1 and request.get("processes"):
        raise Refusal("The other hosts read only the config. Put num_processes there, and leave processes unset.")
    if host >= hosts:
        raise Refusal(f"The config has num_machines: {hosts}, so there is no host {host}. Hosts count from 0.")
    if processes % hosts:
        raise Refusal(f"{processes} processes cannot be shared equally by {hosts} hosts. Change either number.")
    if 0 < gpus < processes // hosts:
        raise Refusal(f"{processes // hosts} processes need a GPU each, and {gpus} can be seen here. Ask for fewer.")
    if hosts > 1 and not (config.get("main_process_ip") and config.get("main_process_port")):
        raise Refusal("Several hosts need a place to meet. Put main_process_ip and main_process_port in the config.")

    kind, in_file = config.get("distributed_type"), False
    if kind not in ("FSDP", "DEEPSPEED"):
        # Accelerate starts several CPU processes only through MPI, but its launcher for GPUs serves as well.
        kind = "MULTI_GPU" if processes > 1 else "NO"
    if kind == "NO" and gpus > 1:
        # transformers would spread a lone process over all that it sees.
        os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if kind == "DEEPSPEED":
        if not find_spec("deepspeed"):
            raise Refusal(f"The config asks for DeepSpeed. Run: {sys.executable} -m pip install {DEEPSPEED}")
        # Each host starts its own processes, so none needs to log in to another.
        own = {"deepspeed_multinode_launcher": "standard"}
        given = config.get("deepspeed_config") or {}
        if in_file := given.get("deepspeed_config_file", "none") != "none":
            own["deepspeed_config_file"], settled = own_deepspeed_file(given["deepspeed_config_file"], private)
            config = config | ({"mixed_precision": settled} if settled else {})
        config = config | {"deepspeed_config": given | own}
    best = "bf16" if gpus and torch.cuda.is_bf16_supported(including_emulation=False) else "no"
    precision = {"bf16": "bf16", "fp32": "no"}.get(request.get("precision", ""), config.get("mixed_precision", best))
    # YAML reads a bare `no` as false.
    precision = os.environ["REINS_TRL_PRECISION"] = precision or "no"
    if hosts == 1:
        config = config | {"main_process_ip": "127.0.0.1", "main_process_port": free_port()}
    if kind == "FSDP":
        # transformers refuses this beside the run's own `recompute`, which gives way only to offloading.
        offloads = str(config["fsdp_config"].get("fsdp_activation_checkpointing_offload")).lower() == "true"
        config = config | {"fsdp_config": config["fsdp_config"] | {"fsdp_activation_checkpointing": offloads}}
    if config["main_process_ip"] in ("127.0.0.1", "localhost"):
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    if not gpus:
        os.environ["REINS_TRL_ON_CPU"] = "1"
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) * hosts // processes)))
    return config | {
        "compute_environment": "LOCAL_MACHINE",
        "distributed_type": kind,
        "num_processes": processes,
        "num_machines": hosts,
        "machine_rank": host,
        # Accelerate refuses to be given both this and a DeepSpeed file.
        "mixed_precision": None if in_file else precision,
        "use_cpu": False,
    }


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def invitation(file: str, others: int) -> str:
    if others == 1:
        return f"Waiting for the other host. Copy {file} to it, and run there: reins join trl {file}"
    return f"Waiting for hosts 1 to {others}. Copy {file} to each, and run there: reins join trl {file} --host N"


def report_exit(rank: int, code: int) -> None:
    """A rank that raised has said why itself."""
    if code < 0:
        name = signal.Signals(-code).name
        hint = " The system does that when it is out of memory." if name == "SIGKILL" else ""
        # The launcher itself ends the other ranks with SIGTERM.
        tell("terminated" if name == "SIGTERM" else "killed", f"Rank {rank} was killed by {name}.{hint}")


def main(private: Path, request: Config) -> None:
    file = request.get("file")
    # CUDA reads its variable once, so this comes before anything imports PyTorch.
    config = within_given_gpus(read_config(file) if file else {}, request.get("areGpusChosen", False))

    from accelerate.commands.launch import launch_command, launch_command_parser
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    config = complete(config, request, private)
    written = private / "accelerate.json"
    written.write_text(json.dumps(config))
    if config["num_machines"] > 1 and config["machine_rank"] == 0:
        tell("note", invitation(Path(request["file"]).name, config["num_machines"] - 1))
    # Accelerate takes any name in a section of the config for one of its flags, unless that flag is given.
    fixed = ["--gpu_ids", "all", "--num_processes", str(config["num_processes"])]
    arguments = ["--config_file", str(written), *fixed, str(Path(__file__).with_name("rank.py")), str(private)]
    try:
        launch_command(launch_command_parser().parse_args(arguments))
    except ChildFailedError as error:
        for rank, failure in sorted(error.failures.items(), key=lambda each: each[1].timestamp):
            report_exit(rank, failure.exitcode)
        sys.exit(1)
    except subprocess.CalledProcessError as error:
        report_exit(0, error.returncode)
        sys.exit(1)


if __name__ == "__main__":
    hold(sys.argv[1])
    try:
        main(Path(sys.argv[1]), json.loads(sys.argv[2]))
    except Refusal as refusal:
        tell("refused", str(refusal))
        sys.exit(1)
    except Exception as error:
        tell("raised", f"Accelerate could not start: {type(error).__name__}: {error}")
        raise
