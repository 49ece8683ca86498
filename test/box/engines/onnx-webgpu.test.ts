import { testEngine } from './suite.ts'

testEngine('onnx-webgpu')
