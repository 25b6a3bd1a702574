// NODE_PATH=PREFIX/lib/node_modules node example.js
//
// Multiplies matrices on the best device, by an expression and then by a StableHLO program.
const sy = require('systole');

async function main() {
  const [device] = await sy.devices();
  console.log(`On the ${device.platform}:`);

  const a = sy.array(Float32Array.of(1, 2, 3, 4, 5, 6), [2, 3]);
  const b = sy.array(Float32Array.of(7, 8, 9, 10, 11, 12), [3, 2]);
  console.log(await a.matmul(b).data());

  const program = await sy.compile(`
    func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x2xf32>) -> tensor<2x2xf32> {
      %product = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0]
          : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
      return %product : tensor<2x2xf32>
    }`);
  const [product] = await program.run(a, b);
  console.log(await product.data());
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
