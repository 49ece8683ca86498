/** Cuts the source of some tests into steps: the tests themselves, which have a name, and what sets them up. */
import { Script } from 'node:vm'

const CONTINUES = /^\s*([.?:+*/&|,{-](?![/*])|(else|catch|finally)\b)/
const COMMENTS = /^\s*(\/\/.*|\/\*[\s\S]*?\*\/)/gm
const FUNCTION =
  /^(?:async\s+)?function[\s*]+([\w$]+)|^(?:const|let|var)\s+([\w$]+)\s*=\s*(?:async\s*)?(?:function\b|(?:\([^)]*\)|[\w$]+)\s*=>)/
const IMPORT = /^(const|let|var)\s[^=]+=\s*require\(/
const PROVES_NOTHING = /^assert(\.ok)?\(true\b[^()]*\);?$/

/** Turns a module's imports and exports into what a script can run. */
export function asScript(source) {
  return source
    .replace(/^export\s*\{[^}]*\};?/gm, '')
    .replace(/^export\s+(default\s+)?/gm, '')
    .replace(/^import\s+(?:\*\s+as\s+)?([^'"]+?)\s+from\s+(['"].+?['"])/gm, (_, names, from) => {
      return `const ${names.replace(/\s+as\s+/g, ': ')} = require(${from})`
    })
}

export function stepsOf(source, entryPoint) {
  const statements = statementsOf(asScript(source))
  const asserting = ['assert']
  const steps = []
  for (const code of statements) {
    const defined = FUNCTION.exec(code)?.slice(1).find(Boolean)
    const asserts = asserting.some((name) => mentions(code, name))
    if (IMPORT.test(code)) {
      // Tests often import the function from a module that they imagine. It is already here, and so is `assert`.
      steps.push({ code: `try { ${code.replace(/^\w+/, 'var')}\n} catch {}` })
    } else if (!defined) {
      if (!PROVES_NOTHING.test(code)) steps.push({ code, name: asserts ? code.slice(0, 300) : undefined })
    } else if (defined !== entryPoint) {
      steps.push({ code })
      if (!asserts) continue
      asserting.push(defined)
      const isCalled = statements.some((other) => other !== code && mentions(other, defined))
      if (!isCalled && defined.startsWith('test')) steps.push({ code: `${defined}()`, name: defined })
      if (!isCalled && defined === 'check' && entryPoint) steps.push({ code: `check(${entryPoint})`, name: defined })
    }
  }
  return steps
}

const mentions = (code, name) => code.split(/[^\w$]+/).includes(name)

/** A statement ends at the first line where it parses and the next line does not carry it on. */
function statementsOf(source) {
  new Script(source)
  const lines = source.split('\n')
  const statements = []
  let start = 0
  for (let end = 1; end <= lines.length; end++) {
    const code = lines.slice(start, end).join('\n')
    if (CONTINUES.test(lines[end] ?? '') || !parses(code)) continue
    statements.push(code.replace(COMMENTS, '').trim())
    start = end
  }
  return statements.filter(Boolean)
}

function parses(code) {
  try {
    return Boolean(new Script(code))
  } catch {
    return false
  }
}
