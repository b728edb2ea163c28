//! Matrix products, with the bias and the activation applied as each result is written.

mod scalar;
mod tiles;

use burn::tensor::DType;
use cubecl::ir::UIntKind;
use cubecl::prelude::*;

use super::copy::{PACK, has_async_copy};
use super::hardware::multiplies_tiles;
use super::{Buffer, column_sums};
use crate::ops::Activation;

/// A factor of a product. Each of its lines gives a row or a column of the result.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    /// The lines are the matrix's rows.
    Rows(&'a Buffer),
    /// The lines are its columns.
    Columns(&'a Buffer),
}

impl Operand<'_> {
    fn matrix(&self) -> &Buffer {
        let (Self::Rows(matrix) | Self::Columns(matrix)) = self;
        matrix
    }

    fn is_columns(self) -> bool {
        matches!(self, Self::Columns(_))
    }

    /// How many lines there are, and how long each is.
    fn shape(self) -> [usize; 2] {
        match self {
            Self::Rows(matrix) => [matrix.rows(), matrix.columns()],
            Self::Columns(matrix) => [matrix.columns(), matrix.rows()],
        }
    }
}

/// What becomes of each sum.
#[derive(Clone, Copy)]
pub struct Finish<'a> {
    /// `[1, columns]`, in f32.
    pub bias: Option<&'a Buffer>,
    pub activation: Activation,
    /// The type of the result.
    pub dtype: DType,
}

impl Finish<'_> {
    /// Nothing but a cast.
    pub fn to(dtype: DType) -> Self {
        Self { bias: None, activation: Activation::Identity, dtype }
    }
}

/// The result's rows and columns, and the length of each sum.
#[derive(CubeLaunch, CubeType)]
struct Sizes {
    rows: usize,
    columns: usize,
    depth: usize,
}

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Form {
    left_is_columns: bool,
    right_is_columns: bool,
    activation: Activation,
}

/// The dot product of each line of `left` with each line of `right`, which are of one type.
pub fn product(left: Operand, right: Operand, finish: Finish) -> Buffer {
    launch(left, right, finish, 1)
}

/// The gradient of a layer's weight, in f32, given its input and its output's gradient.
pub fn weight_gradient(gradient: &Buffer, input: &Buffer) -> Buffer {
    // Its few blocks would leave most of a GPU idle, so long sums are made in slices.
    let (shape, finish) = ([gradient.columns(), input.columns()], Finish::to(DType::F32));
    let blocks = (shape[0] * shape[1]).div_ceil(tiles::SIDE.pow(2));
    let slices = (512 / blocks).min(input.rows() / 1024).clamp(1, 8);
    let parts = launch(Operand::Columns(gradient), Operand::Columns(input), finish, slices);
    match parts.rows() / shape[0] {
        1 => parts,
        slices => column_sums(&parts.reshaped([slices, shape[0] * shape[1]])).reshaped(shape),
    }
}

/// On matrix units, the results of so many `slices` of the lines are stacked. Elsewhere there is one.
fn launch(left: Operand, right: Operand, finish: Finish, slices: usize) -> Buffer {
    let ([rows, depth], [columns, right_depth]) = (left.shape(), right.shape());
    let (a, b) = (left.matrix(), right.matrix());
    assert!(depth == right_depth && a.dtype() == b.dtype(), "the factors do not match");
    let form = Form {
        left_is_columns: left.is_columns(),
        right_is_columns: right.is_columns(),
        activation: finish.activation,
    };
    let (sizes, bias) = (SizesLaunch::new(rows, columns, depth), finish.bias.map(Buffer::arg));
    let grid = |side: usize, slices: usize| {
        CubeCount::Static(columns.div_ceil(side) as u32, rows.div_ceil(side) as u32, slices as u32)
    };
    let is_packed = [a.columns(), b.columns(), columns].iter().all(|x| x.is_multiple_of(PACK));
    if !is_packed || !multiplies_tiles(a.client(), a.dtype()) {
        let out = a.blank([rows, columns], finish.dtype);
        // SAFETY: the kernel checks each index against `sizes`, which are those of the buffers.
        unsafe {
            scalar::scalar_product::launch_unchecked(
                a.client(),
                grid(scalar::SIDE, 1),
                CubeDim::new_1d(scalar::THREADS as u32),
                a.arg(),
                b.arg(),
                bias.into(),
                out.arg(),
                sizes,
                form,
                [a.element(), out.element()],
            );
        }
        return out;
    }
    let out = a.blank([slices * rows, columns], finish.dtype);
    let (word, words) = match a.vector_size(PACK) {
        PACK => (a.element(), PACK),
        _ => (ElemType::UInt(UIntKind::U32), PACK / 2),
    };
    // SAFETY: as above.
    unsafe {
        tiles::tile_product::launch_unchecked(
            a.client(),
            grid(tiles::SIDE, slices),
            CubeDim::new_1d(tiles::THREADS as u32),
            words,
            a.arg(),
            b.arg(),
            bias.into(),
            out.arg(),
            sizes,
            form,
            has_async_copy(a.client()),
            [a.element(), out.element(), word],
        );
    }
    out
}
