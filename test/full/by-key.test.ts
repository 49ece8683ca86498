import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { Workspace } from '../../src/core/store/workspace.ts'
import { mockEndpoint, say } from '../endpoints/mock-endpoint.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { KEYS, ReinsTerminal } from '../support/terminal.ts'

const { enter, down, escape: esc } = KEYS
const [TAB, CTRL_P, CTRL_U, CTRL_Y] = ['\t', '\x10', '\x15', '\x19']
const ROWS = Array.from({ length: 12 }, (_, n) => `What is ${n} and one?;It is ${n === 1 ? 'tow' : n + 1}.`)

test.each([
  [80, 24],
  [160, 50],
])(
  'from an empty folder at %ix%i, data is imported and fixed, an endpoint rated, and a model trained, compared and exported',
  async (columns, rows) => {
    const [cwd, elsewhere] = [temporaryFolder(), temporaryFolder()]
    writeFileSync(join(elsewhere, 'sums.csv'), ['Frage;Antwort', ...ROWS].join('\r\n'))
    const { baseURL } = await mockEndpoint([say('**Two**, of course.')])
    const terminal = new ReinsTerminal({ cwd, columns, rows, env: { HF_HUB_OFFLINE: '1' }, patience: 60_000 })
    onTestFinished(async () => void (await terminal.kill('SIGTERM')))
    const see = terminal.see.bind(terminal)
    const open = terminal.pause.bind(terminal)

    await see('data, from a file')
    await see('n import', '6')
    await open('Import data', 'n')
    await see('Tab complete', `${elsewhere}/su`)
    await see('has the columns "Frage", "Antwort"', TAB)
    await see('› prompt', down + down)
    await see('│ Frage', 'fr')
    await see(/prompt +Frage/, TAB)
    await see('│ Antwort', `${down}a`)
    await see(/reads as an example[\s\S]*What is 0 and one\?[\s\S]*▌ It is 1\./, TAB)
    await see('Added 12 completion rows to sums', enter)

    await open('split:test', '/')
    await see(/\/tow 1 of 1/, 'tow')
    await open('e fix row', enter)
    await open('Fix row 2 of sums', 'e')
    await see('It is 2.', `${down}${CTRL_U}It is 2.`)
    await see('Row 2 is fixed', enter)

    await see('C add endpoint', '4')
    await open('Add an endpoint', 'C')
    await see(/name +mine/, `${down}${baseURL}${down}mine`)
    await see('✓ mine answered', enter)
    expect(readFileSync(join(cwd, 'plugins.config.ts'), 'utf8')).toContain(
      `mine: { baseURL: '${baseURL}', model: 'mine' }`,
    )

    await see('Enter send', 'n')
    await see('One and one?', 'One and one?')
    await see(/ Two, of course\.[\s\S]*Ctrl\+Y good/, enter)
    await see(/✓ good[\s\S]*keys type here/, CTRL_Y)
    expect(new Workspace(join(cwd, '.reins')).feedback.ratings()).toMatchObject([
      { value: 1, answer: { model: 'mine' } },
    ])

    await see('Actions', CTRL_P)
    await see('Train on this dataset', 'train this data')
    await open('sft fits sums', enter)
    await see(/steps +4/, `${down}${tinyModel()}${down}${down}4`)
    await see('sft has finished training', enter)
    expect(terminal.output).toContain('\x07\x1b]9;Reins: sft has finished training.\x07')

    await open('Evaluate sft', 'v')
    await see(/tasks +2/, `${down.repeat(3)}2`)
    await see(/─ Evaluation ─[\s\S]*sft \(\d episodes?\)/, enter)
    await open('E export', esc)

    await open('Export sft', 'E')
    await see('Wrote step 4 of sft', enter)
    expect(existsSync(join(cwd, 'sft', 'adapter_model.safetensors'))).toBe(true)
    await open('E export', esc)
    await open('Export sft', 'E')
    await see('sft.gguf', `${down}${CTRL_U}sft.gguf`)
    await see('in f16', enter)
    expect(existsSync(join(cwd, 'sft.Modelfile'))).toBe(true)
    await open('E export', esc)
    await open('Serve sft', 'W')
    await see(/port +0/, `${down.repeat(3)}${CTRL_U}0`)
    await see('OPENAI_API_KEY', enter)
    await open(/(Sent|Copied) the variables/, 'y')
    await open('Stop "Serve sft"?', 's')
    await open('stopped', 'y')
    await open('─ Runs', esc)
    await open('─ Datasets ─', '6')
    await open('Export sums', 'E')
    await see('Wrote 12 completion rows', enter)
    expect(readFileSync(join(cwd, 'sums-export.jsonl'), 'utf8').split('\n')[1]).toContain('It is 2.')
  },
)
