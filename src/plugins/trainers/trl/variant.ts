/** Makes the trainer that takes a native one's place under `--backend trl`. */
import { z } from 'zod'
import { UserError } from '../../../core/base/errors.ts'
import type { Trainer } from '../../../core/contracts/index.ts'
import { askedPrecision } from '../../../core/models/weights/precision.ts'
import { loopOf } from '../../../core/train/trainers.ts'
import { backend, configFile } from './backend.ts'
import { launchOptions } from './options.ts'
import { findPython } from './python.ts'
import { onTrl, type RemoteJob, type RemoteSetup } from './remote.ts'
import { bySlopes } from './slopes.ts'

interface Changes<Options> extends Pick<Trainer, 'description'> {
  adds?: z.ZodRawShape
  /** For a loss that TRL has. Without it, Reins works out the native trainer's own. */
  setup?(options: Options): RemoteSetup
}

/** It runs the native trainer's own loop, with the model in TRL's processes. */
export function variantOf<Options>(
  native: Trainer<Options>,
  { adds, setup, description }: Changes<Options>,
): Trainer<Options & RemoteJob['options']> {
  const { shape } = native.options as z.ZodType as z.ZodObject
  const loop = loopOf(native)
  return {
    ...native,
    description,
    backend,
    options: z.object({ ...launchOptions, ...adds, ...shape }) as z.ZodType as z.ZodType<
      Options & RemoteJob['options']
    >,
    traits: (options) => ({ ...native.traits?.(options), spreads: Boolean(options.processes || options.accelerate) }),

    async defaultsFor(job) {
      const asked = askedPrecision()
      return { ...(await native.defaultsFor?.(job)), precision: asked === 'int8' ? 'auto' : asked }
    },

    async check(job) {
      const { accelerate, precision } = job.options
      findPython()
      if (accelerate) configFile(accelerate)
      if (loop.setupOf(job.options).allWeights && [precision, askedPrecision()].includes('nf4'))
        throw new UserError('allWeights leaves no weight frozen, so it cannot train in nf4. Leave out one of the two.')
      await native.check?.(job)
    },

    train(asked) {
      const job = loop.configured(asked)
      const own = loop.setupOf(job.options)
      const remoteSetup = { ...own, ...(setup?.(job.options) ?? bySlopes(own)) }
      return onTrl(job, remoteSetup, (remote) => loop.run(job, remote))
    },
  }
}
