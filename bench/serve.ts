/**
 * Measures `reins serve`, as its clients see it.
 *
 *   proxy    what a recorded call takes beyond the endpoint's own time, at the median
 *   clients  tokens a second on the default model, for one client and for eight
 *   load     fifty clients, some of which cancel or send bad bodies: calls lost, and memory as they go on
 *   rated    examples/agent is recorded, rated and trained, and meets the base on held-out tasks
 *   rewarded the same, but trained by GRPO on the reward that it prints
 */
import { rated, rewarded } from './serve/agent.ts'
import { clients, load, proxy } from './serve/traffic.ts'

const PARTS: Record<string, () => Promise<object>> = { proxy, clients, load, rated, rewarded }

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)
for (const name of names) {
  if (!Object.hasOwn(PARTS, name))
    throw new Error(`There is no part "${name}". Choose from: ${Object.keys(PARTS).join(', ')}.`)
  console.log(name, JSON.stringify(await PARTS[name](), null, 2))
}
