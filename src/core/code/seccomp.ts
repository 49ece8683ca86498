/**
 * A system-call filter that ends a program when it tries to start another process. Unlike RLIMIT_NPROC it binds root
 * too, and it makes the limits on one process's time and memory the limits of the whole sandbox.
 */
interface Calls {
  audit: number
  clone: number
  forks: number[]
  /** memfd_create, shmget and msgget hold memory that no limit counts; add_key, request_key and keyctl reach keys. */
  refused: number[]
}

const CALLS: Partial<Record<string, Calls>> = {
  x64: { audit: 0xc000003e, clone: 56, forks: [57, 58], refused: [319, 29, 68, 248, 249, 250] },
  arm64: { audit: 0xc00000b7, clone: 220, forks: [], refused: [279, 194, 186, 217, 218, 219] },
}
const IO_URING_SETUP = 425
/** Its flags are out of a filter's sight. Told that it does not exist, the C library falls back on clone. */
const CLONE3 = 435
const CLONE_THREAD = 0x10000
const X32_CALL = 0x40000000

const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06]
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16]
const [ALLOW, KILL, NO_SUCH_CALL] = [0x7fff0000, 0x80000000, 0x50000 + 38]

/** Classic BPF. A jump says how many instructions to skip when its test holds, and when it does not. */
type Instruction = [code: number, operand: number, ifSo?: number, ifNot?: number]

const answer = (call: number, verdict: number): Instruction[] => [
  [IF_EQUAL, call, 0, 1],
  [RETURN, verdict],
]

/** With `allowsProcesses`, it only keeps the kernel's keys out of reach. Nothing on a processor whose call numbers are not listed. */
export function callFilter(allowsProcesses = false): Buffer | undefined {
  const calls = CALLS[process.arch]
  if (!calls) return undefined
  const oneProcess: Instruction[] = [
    ...calls.forks.flatMap((call) => answer(call, KILL)),
    [IF_EQUAL, calls.clone, 0, 3],
    [LOAD, FIRST_ARGUMENT],
    [IF_ANY_BIT, CLONE_THREAD, 1, 0],
    [RETURN, KILL],
  ]
  const program: Instruction[] = [
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, calls.audit, 1, 0],
    [RETURN, KILL],
    [LOAD, NUMBER],
    [IF_ANY_BIT, X32_CALL, 0, 1],
    [RETURN, KILL],
    ...[CLONE3, IO_URING_SETUP, ...calls.refused].flatMap((call) => answer(call, NO_SUCH_CALL)),
    ...(allowsProcesses ? [] : oneProcess),
    [RETURN, ALLOW],
  ]
  const bytes = Buffer.alloc(program.length * 8)
  for (const [index, [code, operand, ifSo = 0, ifNot = 0]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8)
    bytes.set([ifSo, ifNot], index * 8 + 2)
    bytes.writeUInt32LE(operand, index * 8 + 4)
  }
  return bytes
}
