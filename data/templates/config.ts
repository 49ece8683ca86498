import { defineConfig } from 'reins'

export default defineConfig({
  // 'reins/*' is every built-in. Your own files and npm packages go in the same list.
  plugins: ['reins/*'],
})
