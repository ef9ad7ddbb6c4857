"""Times cuBLAS, through PyTorch, on the products of the matrix ladder."""

import importlib
import statistics

SIZE = 4096
SAMPLES = 15
PRODUCTS = 10


def main() -> None:
    # By name, so that the type checker does not need it installed.
    torch = importlib.import_module("torch")
    torch.backends.cuda.matmul.allow_tf32 = False
    for name in ("float32", "float16"):
        a, b = (torch.empty(SIZE, SIZE, device="cuda", dtype=getattr(torch, name)).uniform_(-1, 1) for _ in range(2))
        times_ms = []
        for _ in range(SAMPLES):
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            start.record()
            for _ in range(PRODUCTS):
                torch.matmul(a, b)
            end.record()
            torch.cuda.synchronize()
            times_ms.append(start.elapsed_time(end) / PRODUCTS)
        print(f"cuBLAS, {name}: {2 * SIZE**3 / statistics.median(times_ms) / 1e9:.1f} TFLOPS")


if __name__ == "__main__":
    main()
