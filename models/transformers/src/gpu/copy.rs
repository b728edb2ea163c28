//! CUDA's copies into shared memory, which pass through no register and are waited for later.

use cubecl::client::Client;
use cubecl::prelude::barrier::copy_async_checked;
use cubecl::prelude::*;

/// The half-precision values that one copy moves.
pub const PACK: usize = 8;

/// Whether the device has these copies, and the shared memory that the kernels then use.
pub fn has_async_copy(client: &Client) -> bool {
    client.features().copy_async && client.properties().hardware.max_shared_memory_size >= 80 << 10
}

/// Starts to copy [`PACK`] values, or to write as many zeros if `at` is not inside the matrix.
#[cube]
pub fn start_copy<F: Numeric, N: Size>(
    matrix: &[Vector<F, N>],
    at: usize,
    is_inside: bool,
    staged: &mut Shared<[Vector<F, N>]>,
    to: usize,
) {
    let vectors = PACK / N::value();
    let from = select(is_inside, at, 0usize);
    let source = &matrix[from..from + select(is_inside, vectors, 0usize)];
    copy_async_checked(source, &mut staged[to..to + vectors], comptime![PACK as u32]);
}

/// Waits for this thread's copies. A barrier then shows them to the others.
#[cube]
pub fn finish_copies() {
    // Without `nomem` every buffer would count as written, and a kernel that is skipped for want of
    // memory would mark the weights as lost. The barrier keeps the order.
    gpu_asm!("cp.async.wait_all;", options(nomem));
}
