import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { editConfig, switchPlugin } from '../../src/core/app/config/edit.ts'
import { shareModules } from '../../src/core/app/config/import-module.ts'
import { readConfig } from '../../src/core/app/config/load.ts'
import { builtIns } from '../../src/plugins/built-in.ts'
import { temporaryFolder } from '../support/cli.ts'

async function enable(extension: string, text: string) {
  const name = `plugins.config.${extension}`
  const folder = temporaryFolder({ [name]: text })
  const enabled = await switchPlugin(join(folder, name), './n.ts', true).then(Boolean, () => false)
  expect(readdirSync(folder)).toEqual([name])
  return { enabled, text: readFileSync(join(folder, name), 'utf8') }
}

// «…» marks what the edit adds.
test.each([
  ['ts', "// plugins: ['old']\nexport default { plugins: ['reins/*'«, './n.ts'»] } /* it's ] */"],
  ['ts', "export default {\n  plugins: [\n    'a', // first ]«\n    './n.ts',»\n  ],\n}"],
  ['ts', 'export default {\r\n\tplugins: [\r\n\t\t"a"«,» // first«\r\n\t\t"./n.ts"»\r\n\t],\r\n}'],
  ['ts', "export default { plugins: [{ name: 'x', rewards: [] }«, './n.ts'»] }"],
  ['ts', "export default { // mine\n  engine: 'wasm',«\n  plugins: ['reins/*', './n.ts'],»\n}"],
  [
    'ts',
    "const unused = { plugins: ['a'] }\nconst mine = { plugins: ['b'«, './n.ts'»] }\nexport default mine satisfies object",
  ],
  ['js', "module.exports = { plugins: [«'./n.ts'»] }"],
  ['json', '{\n  "plugins": [\n    "a"«,\n    "./n.ts"»\n  ]\n}\n'],
  ['json', '{\n    "engine": "wasm"«,\n    "plugins": ["reins/*", "./n.ts"]»\n}'],
  ['json', '{«\n  "plugins": ["reins/*", "./n.ts"]\n»}'],
  ['yaml', "# it's mine\nplugins:\n  - reins/*\n  # - off\n  - a # last«\n  - ./n.ts»\n\nengine: wasm\n"],
  ['yaml', 'plugins:\n  - a«\n  - ./n.ts\n»'],
  ['yml', 'plugins: [reins/*«, ./n.ts»] # all\n'],
  ['yaml', 'engine: wasm«\nplugins:\n  - reins/*\n  - ./n.ts\n»'],
  ['yaml', 'plugins: [./n.ts]'],
])('a plugin is added to a .%s config with its comments and layout kept (%#)', async (extension, marked) => {
  const result = await enable(extension, marked.replace(/«[^»]*»/g, ''))
  expect(result).toEqual({ enabled: true, text: marked.replace(/[«»]/g, '') })
})

test.each([
  "const plugins = ['a']\nexport default { plugins }",
  "export default { plugins: ['a'], ...{ plugins: ['b'] } }",
  "export default { plugins: ['a', 'b'].slice(0, 1) }",
])('a config that cannot be edited safely is left alone (%#)', async (text) => {
  expect(await enable('ts', text)).toEqual({ enabled: false, text })
})

test.each([
  ['ts', "import { defineConfig } from 'reins'\n// mine\nexport default defineConfig({\n  maxCost: 1, // cap\n})\n"],
  ['json', '{\r\n  "maxCost": 1\r\n}\r\n'],
  ['js', 'module.exports = { maxCost: 1 }'],
  ['yaml', '# mine\nmaxCost: 1 # cap\n'],
])('values are set and removed in a .%s config, and a bad one changes nothing', async (extension, text) => {
  shareModules(builtIns.sdk)
  const file = join(temporaryFolder({ [`plugins.config.${extension}`]: text }), `plugins.config.${extension}`)
  const system = `It's "fine"\n\\ \${1} \u2028`
  await editConfig(file, () => [
    [['models', 'my.model'], { model: 'a', provider: 'ollama' }],
    [['models', 'other'], 'owner/name'],
    [['options', 'chat', 'system'], system],
    [['models', 'my.model', 'model'], 'b'],
  ])
  expect(await readConfig(file)).toEqual({
    maxCost: 1,
    models: { 'my.model': { model: 'b', provider: 'ollama' }, other: 'owner/name' },
    options: { chat: { system } },
  })
  const edited = readFileSync(file, 'utf8')
  await expect(editConfig(file, () => [[['maxCost'], -1]])).rejects.toThrow(/not saved.*maxCost/)
  expect(readFileSync(file, 'utf8')).toBe(edited)
  const { after } = await editConfig(file, () => [
    [['models'], undefined],
    [['options'], undefined],
  ])
  expect(after).toBe(text)
})
