// A kernel is found by its name, which has its lambda's number in it. Outside templates and inline functions, Clang
// numbers lambdas as it first needs their names. The host's pass names `inner` early, for alias analysis, and the
// device's does not, so they disagree on the last kernel. `-fsycl-is-host` makes both number lambdas by their place.

#include <cstdio>

template <class Kernel> int on_device(Kernel kernel) {
  int result = 0;
#pragma omp target map(from : result) firstprivate(kernel)
  result = kernel();
  return result;
}

int main(int n_arguments, char** /*arguments*/) {
  const auto inner = [one = n_arguments] { return one; };
  const int first = on_device([inner, ten = 10] { return ten * inner(); });
  const int second = on_device([] { return 2; });
  std::puts(first + second == 12 ? "each kernel is found" : "kernels are mixed up");
  return first + second == 12 ? 0 : 1;
}
