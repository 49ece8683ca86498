// Preloaded into the command and its worker. Each leaves its peak resident memory, in bytes, in a file named by its id.
process.on('exit', () => {
  const file = require('node:path').join(process.env.REINS_BENCH_PEAKS, String(process.pid))
  require('node:fs').writeFileSync(file, String(process.resourceUsage().maxRSS * 1024))
})
