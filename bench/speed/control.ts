/**
 * Reins's numeric trainers beside stable-baselines3 or SBX, with RL Baselines3 Zoo's hyperparameters for each task. Both
 * play 16 episodes with their likeliest actions at the end, and none before.
 */

import { isGpuEngine } from '../../src/core/compute/setup/gpus.ts'
import { readCheckpoint } from '../../src/core/store/runs/checkpoints.ts'
import { type Bench, type Entry, insist, type Race, type Settings, scaled } from './case.ts'
import { peerScript, train } from './sides.ts'

type Learned = { updates: number; reward: number }

interface Job {
  trainer: string
  environment: string
  steps: number
  options: Settings
  /** A return that only a policy that has been learning gets. */
  learned: number
  /** The checkpoint's count of the optimiser's steps. */
  counter: string
  peer: Settings
}

function raceOf(bench: Bench, { trainer, environment, options, learned, counter, peer, ...job }: Job): Race<Learned> {
  const steps = scaled(bench, job.steps, 1000)
  // Both sides are faster on the CPU with networks this small.
  const engine = isGpuEngine(bench.engine) ? 'onnx-cpu' : bench.engine
  return {
    job: `${steps} steps, with hidden layers of ${options.hidden}`,
    against: peer.library === 'sbx' ? 'SBX' : 'stable-baselines3',
    step: { name: 'step', warm: steps / 5 },
    async ours() {
      const line = [trainer, '--env', environment, '--steps', String(steps)]
      const run = await train({ ...bench, engine }, line, { ...options, validations: 1 })
      const { arrays = {} } = readCheckpoint(run.folder.result('last')?.folder ?? '', true)
      return { ...run, updates: arrays[counter].data[0], reward: run.metrics[run.metrics.length - 1].reward }
    },
    peer: () =>
      peerScript(
        bench,
        'baselines.py',
        { trainer, steps, ...options },
        { library: 'stable_baselines3', ...peer, device: 'cpu' },
      ),
    check(ours, theirs) {
      insist(ours.updates === theirs.updates, `Reins made ${ours.updates} updates and the peer ${theirs.updates}.`)
      const returns = `Reins's return is ${ours.reward.toFixed(0)} and the peer's ${theirs.reward.toFixed(0)}.`
      // A trial is too short to learn in.
      insist(bench.scale < 1 || Math.min(ours.reward, theirs.reward) > learned, `one did not learn. ${returns}`)
      return `Both made ${ours.updates} updates. ${returns}`
    },
  }
}

const PPO = {
  trainer: 'ppo',
  environment: 'cartpole',
  learned: 475,
  counter: 'steps',
  peer: { threads: 1, fused: true, subprocesses: false },
}
const PPO_OPTIONS = { hidden: '64,64', clip: 0.2, entropy: 0, valueWeight: 0.5, maxGradNorm: 0.5, normalise: false }

export const ppoCartpole =
  (own: Settings = {}): Entry<Learned> =>
  async (bench) => {
    const tuned = {
      lanes: 8,
      horizon: 32,
      batchSize: 256,
      epochs: 20,
      learningRate: 1e-3,
      gamma: 0.98,
      lambda: 0.8,
    }
    return raceOf(bench, {
      ...PPO,
      steps: 100_000,
      options: { ...PPO_OPTIONS, ...tuned },
      peer: { ...PPO.peer, ...own },
    })
  }

/** With stable-baselines3's own defaults, but for the rate and the clip, which fall to 0 on both sides. */
export const ppoCartpolePlain: Entry<Learned> = async (bench) => {
  const plain = { lanes: 1, horizon: 2048, batchSize: 64, epochs: 10, learningRate: 3e-4, gamma: 0.99, lambda: 0.95 }
  return raceOf(bench, { ...PPO, steps: 100_000, options: { ...PPO_OPTIONS, ...plain } })
}

/**
 * The zoo's width is 256 and Reins's default is 64. The zoo takes 20,000 steps. By 6,000 a policy swings up from most
 * starts, and random actions return -1,200.
 */
export function sacPendulum(width: number, own: Settings = {}): Entry<Learned> {
  return async (bench) =>
    raceOf(bench, {
      trainer: 'sac',
      environment: 'pendulum',
      steps: 6000,
      options: {
        hidden: `${width},${width}`,
        batchSize: 256,
        learningRate: 1e-3,
        gamma: 0.99,
        tau: 0.005,
        warmup: 100,
        bufferSize: 1_000_000,
      },
      learned: -600,
      counter: 'networks/actor/steps',
      peer: { threads: width > 64 ? bench.threads : 1, fused: true, ...own },
    })
}
