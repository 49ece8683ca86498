/** Reads the verdict on each test, which pytest, unittest, vitest and node's runner are all made to write as JUnit XML. */
import { lstatSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Parser } from 'htmlparser2'

export type Outcome = 'passed' | 'failed' | 'skipped' | 'unloaded'

const MOST_BYTES = 2 ** 26
/** What each runner calls a whole file or class, where it stands in for the tests inside. */
const WHOLE_FILE = /^(::|unittest\.loader\.|(setUp|tearDown)(Class|Module) )|::[^ ]+\.[cm]?[jt]sx?$/

/** By name. A test that is `unloaded` is a file or a class that failed before its tests could run. */
export function outcomesIn(folder: string): Map<string, Outcome> {
  const outcomes = new Map<string, Outcome>()
  const suites: string[] = []
  let test: { name: string; outcome: Outcome } | undefined
  const parser = new Parser(
    {
      onopentag(tag, { name, classname }) {
        if (tag === 'testsuite') suites.push(name)
        // Node's runner gives every test that class, and its suites their own tags.
        const owner = classname === 'test' ? suites.join('.') || classname : classname
        if (tag === 'testcase') test = { name: owner === undefined ? name : `${owner}::${name}`, outcome: 'passed' }
        else if (test && (tag === 'failure' || tag === 'error')) test.outcome = 'failed'
        else if (test?.outcome === 'passed' && tag === 'skipped') test.outcome = 'skipped'
      },
      onclosetag(tag) {
        if (tag === 'testsuite') suites.pop()
        if (tag !== 'testcase' || !test) return
        const { name, outcome } = test
        test = undefined
        if (WHOLE_FILE.test(name)) outcome === 'failed' && outcomes.set(name.replace(/^::/, ''), 'unloaded')
        else if ((outcomes.get(name) ?? 'passed') === 'passed' || outcome === 'failed') outcomes.set(name, outcome)
      },
    },
    { xmlMode: true },
  )
  for (const name of readdirSync(folder).sort()) {
    // The tests could write here, so a link may lead anywhere.
    const stats = lstatSync(join(folder, name))
    if (stats.isFile() && stats.size <= MOST_BYTES) parser.parseComplete(readFileSync(join(folder, name), 'utf8'))
  }
  return outcomes
}
