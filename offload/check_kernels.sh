#!/usr/bin/env bash
# check_kernels.sh FOLDER: checks the GPU assembly that a build with DRIFTLANE_KEEP_ASSEMBLY left in FOLDER, and lists
# the kernels that need most registers or any stack. For NVIDIA, ptxas must be on the path.
set -euo pipefail
llvm=$(printf '%s\n' /usr/lib/llvm-*/bin/llvm-objdump | sort -V | tail -n 1 | xargs dirname)

# AMD's link leaves an image, whose notes have each kernel's needs.
for image in "$1"/*.amdgcn.*.img; do
  [[ ! -e $image ]] || { "$llvm/llvm-objdump" --disassemble "$image" && "$llvm/llvm-readelf" --notes "$image"; } >"$image.s"
done
mapfile -t assembly < <(find "$1" -name '*-nvidia-cuda-sm_*.s' -o -name '*.img.s')
((${#assembly[@]} > 0)) || { echo "$1 holds no GPU assembly" >&2; exit 1; }

forbid() {
  if grep -E --max-count 3 "$1" "${assembly[@]}" >&2; then
    echo "check_kernels: $2" >&2
    exit 1
  fi
}
forbid '__kmpc_|_kernel_environment' "a kernel uses the OpenMP runtime: it is not plain SPMD, or a local is globalised"
forbid '^\s*(call(\.uni)?\b|s_swappc)' "a kernel calls a function, which was to be inlined"
forbid '\.(approx|ftz|full)\b' "an instruction gives an estimate, or flushes to zero"
forbid '\s(add|sub|mul|mad)\.f32' "an instruction has no rounding mode, so ptxas may fuse it"

# A line for each kernel: registers, spilled registers, bytes of stack, name.
usage() {
  for file in "${assembly[@]}"; do
    if [[ $file == *nvidia* ]]; then
      ptxas -v --gpu-name "$(grep -oP '^\.target \K\w+' "$file")" "$file" -o /dev/null 2>&1
    else
      cat "$file"
    fi
  done | awk '/Function properties for|\.name: +__omp/ { name = $NF }
              /bytes stack frame/ { stack = $1; spilled = $5 / 4 }
              /Used [0-9]+ registers/ { print $5, spilled, stack, name }
              /\.private_segment_fixed_size:/ { stack = $2 }
              /\.vgpr_count:/ { registers = $2 }
              /\.vgpr_spill_count:/ { print registers, $2, stack, name }'
}

# What is left of a demangled name is the kernel's struct, or the function that holds its lambda.
short_names() {
  sed -E 's/__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.*)_l[0-9]+$/\1/' | "$llvm/llvm-cxxfilt" |
    sed -E 's/\(anonymous namespace\):://g; s/(driftlane|offload|BackEnd|Executor):://g; s/void //g
            s/(tracking|vertexing|clustering|readout|pixels|splicing):://g; s/(run_jobs|make_jobs|fit_chains)<//g
            s/(launch_words|for_[a-z]+)<//g; s/^([0-9]+ [0-9]+ [0-9]+ )(\w+(<int>)? |compact<\w+, |sort_by<)+/\1/
            s/^([0-9]+ [0-9]+ [0-9]+ \w+).*/\1/'
}

kernels=$(usage)
# A type that differs between the host's pass and the device's gives a kernel two names, and then it is left out.
wanted=$("$llvm/llvm-nm" "$1/lib/libdriftlane_offload.so" | grep -oP '\.\K__omp_offloading_\S+(?=\.region_id)' | sort -u)
if comm -23 <(echo "$wanted") <(cut -d ' ' -f 4 <<<"$kernels" | sort -u) | grep --max-count 3 . >&2; then
  echo "check_kernels: the host launches a kernel that the device lacks" >&2
  exit 1
fi
echo "$(wc -l <<<"$kernels") kernels pass. Those with over 64 registers or a stack:"
printf '%9s %7s %11s  %s\n' registers spilled 'stack bytes' kernel
awk '$1 > 64 || $3 > 0' <<<"$kernels" | sort -rn | short_names | xargs printf '%9s %7s %11s  %s\n'
