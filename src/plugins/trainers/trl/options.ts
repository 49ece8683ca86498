import { z } from 'zod'

/** What every trainer gains on TRL. */
export const launchOptions = {
  processes: z
    .int()
    .positive()
    .optional()
    .describe("How many, on all hosts together; if unset, the config's, or one for each GPU that it is given"),
  accelerate: z.string().optional().describe('An Accelerate config file, for FSDP, DeepSpeed or several hosts'),
  precision: z.enum(['auto', 'bf16', 'fp32', 'nf4']).default('auto').meta({
    description: "nf4 is 4-bit LoRA. If unset, that of --precision or Accelerate's config, or else bf16 on a GPU",
    automatic: true,
  }),
  microBatch: z
    .int()
    .positive()
    .default(4)
    .describe('The most examples that one process reads at once; fewer take less memory, for the same gradient'),
  recompute: z.boolean().default(true).describe('Gradient checkpointing: much less memory, for slower steps'),
}

export type LaunchOptions = z.infer<z.ZodObject<typeof launchOptions>>

export const generationOptions = {
  samplingBatch: z.int().positive().default(32).describe('The most replies that one process samples at once'),
}

export type GenerationOptions = z.infer<z.ZodObject<typeof generationOptions>>
