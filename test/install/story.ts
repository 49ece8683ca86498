/** A user installs Reins, runs the demo and writes a plugin. */
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { packagePath } from '../../src/core/base/package.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import type { Sources } from './sources.ts'
import { closedRoute, run, type Shell, toolFolder, userEnvironment } from './tools.ts'

export interface Cell {
  from: 'tarball' | 'git'
  as: 'dependency' | 'global'
  npm: number
  node: number
}

export const TITLE = 'from $from, as $as, with npm $npm on Node $node'

const CONFIG = `import { defineConfig } from 'reins'
export default defineConfig({ plugins: ['reins/*'], defaultModel: ${JSON.stringify(tinyModel())} })
`

/** Each line after the first is wrong, in a type that comes from another of the shipped files or packages. */
const WRONG = `import { defineConfig, type Environment, jit, type Reward } from 'reins'
export const a: Reward = { name: 'a', score: () => ['high'] }
export const b: Reward = { name: 'b', options: {}, score: () => [] }
export const c: Environment['run'] = (_, stage) => stage.chat('solver')(7)
export const d = jit((_, { w }) => ({ w: w.noSuchThing }))
export const e = defineConfig({ models: { big: { model: 'm', provider: 'nobody' } } })
`

export async function installAndUse(cell: Cell, sources: Sources): Promise<void> {
  const [cwd, home] = [temporaryFolder({ 'package.json': '{ "type": "module" }' }), temporaryFolder()]
  const route = await closedRoute()
  onTestFinished(() => {
    route.close()
    for (const folder of [cwd, home]) rmSync(folder, { recursive: true })
  })
  const isGlobal = cell.as === 'global'
  const modules = isGlobal ? join(home, 'lib', 'node_modules') : join(cwd, 'node_modules')
  const programs = isGlobal ? join(home, 'bin') : join(modules, '.bin')
  const own = { REINS_HOME: join(home, 'reins'), XDG_CACHE_HOME: join(home, 'cache'), npm_config_prefix: home }
  const env = { ...userEnvironment(programs, await toolFolder(cell.node, cell.npm)), ...route.env, ...own }
  const shell = { cwd, env }
  const versions = JSON.parse((await run(['npm', 'version', '--json'], shell)).stdout)
  expect([versions.node, versions.npm].map((each) => Number.parseInt(each, 10))).toEqual([cell.node, cell.npm])

  const global = cell.from === 'git' ? 'npm install -g "$(npm pack -s "$0")"' : 'npm install -g "$0"'
  await run(['sh', '-c', isGlobal ? global : 'npm install "$0"', sources[cell.from]], shell)
  const config = join(cwd, 'plugins.config.ts')
  const installed = join(home, 'installed')
  writeFileSync(installed, '')
  writeFileSync(config, CONFIG)

  await runTheDemo(shell)
  await writePlugins(shell)
  await useTheExamples(shell, join(modules, 'reins'))
  await drawAndParse(shell)
  if (!isGlobal) await importTheLibrary(shell)
  await checkTypes(shell, isGlobal ? join(modules, 'reins') : undefined)
  // Nothing was written where it is installed, so that may be read-only.
  expect((await run(['find', modules, '-newer', installed], shell)).stdout).toBe('')
}

async function reins(command: string, shell: Shell) {
  const { stdout, stderr } = await run(['reins', ...command.split(' '), '--json'], shell)
  return { json: JSON.parse(stdout), stderr }
}

async function runTheDemo(shell: Shell): Promise<void> {
  const { stdout: doctor } = await run(['reins', 'doctor'], shell)
  expect(doctor).toMatch(/ok +engine wasm/)
  const wasDropped = !/ok +engine onnx-cpu/.test(doctor)
  if (wasDropped) expect(doctor).toMatch(/engine onnx-cpu .*npm left out.*reins engine install onnx-cpu/)

  const { json, stderr } = await reins('demo --prompts 4 --steps 2', shell)
  expect(stderr.includes('Installing onnxruntime-node')).toBe(wasDropped)
  expect(stderr).toContain('Computing on onnx-cpu')
  expect(json.results).toMatchObject([{ failed: 0 }, { policy: 'demo', failed: 0 }])
}

async function writePlugins(shell: Shell): Promise<void> {
  await reins('plugins new environment sums', shell)
  await reins('plugins new trainer line', shell)
  const { json } = await reins('train line --name line', shell)
  expect(json).toMatchObject({ status: 'done', metrics: { eval_probability: expect.any(Number) } })
}

/** Their copies are type-checked later, with the rest of the folder. */
async function useTheExamples(shell: Shell, installed: string): Promise<void> {
  cpSync(join(installed, 'examples'), join(shell.cwd, 'examples'), { recursive: true })
  const plugins = ['reins/*', './examples/simpo.ts', './examples/calculator.ts']
  writeFileSync(join(shell.cwd, 'own.json'), JSON.stringify({ plugins, defaultModel: tinyModel() }))
  const pair = (n: number) => JSON.stringify({ prompt: `Is ${n} a number?`, chosen: 'Yes.', rejected: 'Never.' })
  writeFileSync(join(shell.cwd, 'pairs.jsonl'), Array.from({ length: 20 }, (_, n) => pair(n)).join('\n'))
  const trained = await reins('train simpo --config own.json --data pairs.jsonl --steps 4', shell)
  expect(trained.json).toMatchObject({ status: 'done', step: 4 })
  const scored = await reins('eval scripted --config own.json --env calculator --tasks 2', shell)
  expect(scored.json.results).toMatchObject([{ metrics: { reward: { mean: 1 } } }])
}

/** As a plugin's own tests would, with no command in between. */
async function importTheLibrary(shell: Shell): Promise<void> {
  const script = `import { checkPlugin } from 'reins'; console.log(JSON.stringify(await checkPlugin({ name: 7 })))`
  const { stdout } = await run(['node', '--input-type=module', '-e', script], shell)
  expect(JSON.parse(stdout)).toMatchObject([{ check: 'has the right shape' }])
}

/** Charts and the parser load packages and files from outside the bundled code. */
async function drawAndParse(shell: Shell): Promise<void> {
  expect((await run(['reins', 'runs', 'show', 'line'], shell)).stdout).toMatch(/loss.*[▁-█]{3}/)
  writeFileSync(join(shell.cwd, 'sign.py'), 'def sign(x):\n    return 1 if x > 0 else -1\n')
  expect((await run(['reins', 'complexity', 'sign.py'], shell)).stdout).toMatch(/sign:1 +2 /)
}

/** A global install is not on TypeScript's path, so it is named as docs/start.md says. */
async function checkTypes(shell: Shell, global?: string): Promise<void> {
  const paths = global && {
    reins: [`${global}/dist/types/index.d.ts`],
    'reins/*': [`${global}/dist/types/*.d.ts`],
    '*': [`${global}/node_modules/*`],
  }
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: 'preserve',
    target: 'es2023',
    paths,
  }
  writeFileSync(join(shell.cwd, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
  writeFileSync(join(shell.cwd, 'wrong.ts'), WRONG)
  const typed =
    "import { select } from 'reins/select'\nexport const text: string = (await select('Why?', ['So.']))[0].text\n"
  writeFileSync(join(shell.cwd, 'right.ts'), typed)
  const tsc = [process.execPath, packagePath('node_modules', 'typescript', 'bin', 'tsc'), '--pretty', 'false']
  const report = await run(tsc, shell).then(String, String)
  const faulty = new Set(report.match(/^\S+\(\d+(?=,\d+\): error)/gm))
  expect([...faulty], report).toEqual([2, 3, 4, 5, 6].map((line) => `wrong.ts(${line}`))
}
