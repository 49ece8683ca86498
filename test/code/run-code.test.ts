import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { remedyFor } from '../../src/core/code/remedy.ts'
import { runCode } from '../../src/core/code/run-code.ts'
import { sandboxStatus } from '../../src/core/code/sandbox.ts'
import { temporaryFolder } from '../support/cli.ts'

const hasPython = spawnSync('python3', ['--version']).status === 0
const { available } = await sandboxStatus()
const runner =
  (language) =>
  (code, options = {}, preamble = '') =>
    runCode({ language, code, preamble }, { allowUnsandboxed: true, ...options })

describe.runIf(hasPython)('Python', () => {
  const run = runner('python')

  test('gives what a program printed, after the preamble', async () => {
    const code = 'if __name__ == "__main__":\n    print("é" * 40000, math.isqrt(144))'
    expect(await run(code, {}, 'import math')).toEqual({ stdout: `${'é'.repeat(40000)} 12\n`, stderr: '' })
  })

  test("a traceback names the program's line and nothing of Reins", async () => {
    const { stdout, stderr, problem } = await run('print(1)\nprint(1 / 0)')
    expect([stdout, problem]).toEqual(['1\n', 'failed'])
    expect(stderr).toMatch(/^Traceback.*\n {2}File "<code>", line 2.*\nZeroDivisionError/)
  })

  test('a limit is named, and what was printed before it is kept', async () => {
    expect(await run('print(1)\nwhile True: pass', { seconds: 1 })).toMatchObject({
      stdout: '1\n',
      problem: 'timed out',
    })
    expect((await run('while True: print("x" * 999)')).problem).toBe('too much output')
  })

  test.runIf(available)("the user's files and environment are out of reach", async () => {
    const file = join(temporaryFolder({ secret: 'mine' }), 'secret')
    const { stdout, stderr } = await run(`import os\nprint("PATH" in os.environ)\nprint(open("${file}").read())`)
    expect(stdout).toBe('False\n')
    expect(stderr).toMatch(/FileNotFoundError|PermissionError/)
  })
})

describe('JavaScript', () => {
  const run = runner('javascript')

  test('a program may import, await and set timers', async () => {
    const code = "import { format } from 'node:util'\nsetTimeout(console.log, 5, format('%d', await twice(21))) // end"
    expect(await run(code, {}, 'const twice = (x) => 2 * x')).toEqual({ stdout: '42\n', stderr: '' })
  })

  test.each(['await 0; missing()', 'let let', 'setTimeout(() => missing())'])(
    'an error is one line: %s',
    async (code) => {
      expect(await run(code)).toEqual({
        stdout: '',
        stderr: expect.stringMatching(/^\w+Error: .*\n$/),
        problem: 'failed',
      })
    },
  )

  test('a signal stops it', async () => {
    await expect(run('for (;;);', { signal: AbortSignal.timeout(300), seconds: 60 })).rejects.toThrow(/timeout/)
  })
})

test('in JavaScript, import() works and endless output is named as such', async () => {
  const run = (code) => runCode({ language: 'javascript', code }, { allowUnsandboxed: true })
  expect(await run("console.log((await import('node:path')).sep)")).toEqual({ stdout: '/\n', stderr: '' })
  expect((await run("for (;;) console.log('x'.repeat(100))")).problem).toBe('too much output')
})

test('a sandbox that may not start has the remedy of its host', () => {
  expect(remedyFor({ isAppArmorRestricted: true })).toContain('apparmor_parser')
  expect(remedyFor({ isAppArmorRestricted: true, isContainer: true })).toContain('--security-opt')
})
