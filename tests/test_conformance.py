"""Programs whose outcome under ndx is NumPy's: values, dtypes, memory order and errors."""

import numpy as np
import pytest

import ndx as nd
from tests.differential import LARGE, SMALL, check, lines

GROUPS = {}
GROUPS["zero_d"] = """
    xp.stack([xp.array(1.0)] * 4), xp.stack([xp.ones(1)] * 4), xp.dot(f8, f8).shape
    z = xp.array(3, "i1"); z + z, z * 2.5, -z, z < n, xp.sqrt(z), z**2, divmod(z, 2), ~z
    z = xp.array(2.5); z.mean(), z.var(), z.max(axis=()), z.cumsum(), z.sum(keepdims=True), z.any()
    z = xp.array(2.5); z.T, z.ravel(), z[None], z.astype("i1"), z.copy(), z.real, z.clip(0, 1)
    z = xp.array(2.0); y = f8 * z; z += 1; z[()] = 7; y, z
    z = f8[..., 3]; y = f8 * z; z[...] = -1; y, f8
    z = (f8 + 1)[:1].reshape(()); z * i1, xp.where(mask, z, 0), xp.full(n, z)
    f4 - f4.max(), i1 - i1.sum(), f8 / f8[-1], u1 + u1.argmax()
    out = xp.zeros((), "i8"); xp.sum(i8, out=out) is out, out
    xp.where(xp.array(False), f8, 1), xp.clip(f8, xp.array(3), xp.array(9)), f8[xp.array(True)]
    xp.zeros(()), xp.ones((), "i1"), xp.full((), n), xp.zeros_like(xp.array(1)), xp.nansum(nan)
    xp.count_nonzero(xp.array(2)), xp.broadcast_to(xp.array(2), n) + 1, xp.array(1).argmin(0)
"""
GROUPS["empty"] = """
    e = F8[:0] + 1; e.sum(), e.sum(0), e.prod(1), e.any(0), e.all(), e.cumsum(0), e.cumsum()
    e = F8[:, :0]; e.sum(1), e.prod(1), e.all(1), e.mean(1), e.var(1), e.max(0), e.argmax(0)
    e = I1[:, :0]; e.sum(1, initial=3), e.min(1, initial=3), xp.count_nonzero(e, 1), xp.nansum(e, 1)
    e = F8[:, :0]; xp.nanmean(e, 1), xp.nanstd(e, 1), e + F8[:, :1], e.T * 2, e.astype("i1")
    xp.where(Mask[:, :0], F8[:, :1], 0), xp.clip(f8[:0], 0, 1), xp.divmod(i8[:0], 0)
    f8[f8 < 0] + 1, F8[F8[:, 0] < 0].sum(0), f8[i8[:0]], xp.nonzero(f8 < 0)
    xp.concatenate([f4[:0], i1 + 1]), xp.stack([f8[:0]] * 2), xp.diff(f8[:1]), xp.diff(F8, 3)
    F8[:, :0] @ xp.ones((0, 2)), xp.zeros((n, 0, 2)).reshape(0, 5), xp.full((0, n), 2)
    f8.sum(where=f8 < 0), f8.max(where=f8 < 0, initial=-1), f8.mean(where=f8 < 0)
    f8[f8 < 0] = 1; f8[i8[:0]] = 2; xp.add(F8[:, :1], 1, out=F8[:, :0]); f8, F8
    i8[:0] ** -1, u1[:0] < -1, xp.power(i8[:, None], -i8[:0])
"""
GROUPS["broadcast"] = """
    a, b = xp.array([[1, 2], [2, 3]]), xp.array([[1], [3]]); a == b, a != b, a < b, a <= b, a > b
    a, b = [[1, 2], [2, 3]], [[1], [3]]; xp.equal(a, b), xp.not_equal(a, b), xp.array(a) >= b
    a, b = I8, I8[::-1, :1]; xp.less(a, b), xp.less_equal(a, b), xp.greater(a, b), a >= b
    xp.greater_equal(I8, [[2, 50, 3]]), I8 == I8[:, 1:2], I8 != (1, 2, 3)
    ones = xp.ones((800, 100), "f4"); ones / ones
    energy = xp.exp(-F4 / 50); energy + xp.ones(F4.shape, "f4")
    side = f8[:500]; side[:, None] - side, xp.maximum(side[:, None], side[::-1]).sum(0)
    cube * F8[0] - cube[:, :1] + cube[:1, :, :1]
    (cube + 1)[:, None] * xp.arange(2)[:, None, None] > 40
    xp.where(Mask[:, :1], F8[0], xp.ones((2, 1, 1))), xp.clip(F8[:, :1], [1, 5, 9], I4[:, 2:] + 9)
    F8 += F8[0] * 2; F8 -= [[1]]; F8 *= I1[:, :1]; F8
    f8 + xp.ones((1,) * 12), f8.reshape(1, n, 1, 1) * xp.ones((2, 1))
    a, b = xp.broadcast_arrays(F8[:, :1] + 1, F8[0]); a * b, a.sum(), b.max(0)
    small = xp.arange(3.0) + 1; y = F8 * small; small[0] = -1; y
    xp.full(F8.shape, [1, 2, 3]), xp.full_like(I1, F8[:, :1]), xp.zeros_like(F4, shape=(n, 2)) + 1
"""
GROUPS["promotion"] = """
    b1 + 1, b1 + 1.5, b1 * 1j, b1 + True, b1**2, b1 / b1, b1 // True, b1 << 1
    f2 * 1e10, f2 + 1, f2 + i1, f2 + i2, f2 * 1j, f4 + 1e300, f4 * 2**70
    u1 + i1, u4 + i1, u8 + i1, u4 * i4, u2 // i2, i8 + f2, u8 * c8, i2 + c8
    i1 + np.uint8(200), f4 + np.int64(1), f2 + np.float32(1), c8 * np.float64(2), i1 + np.True_
    i1 + [1], f4 * [0.1], u1 - (2,), f2 + xp.array(1), i1 * np.array(2.0, "f4")
    xp.where(mask, i1, 2), xp.where(mask, f4, 0.1), xp.where(mask, u1, i1), xp.where(i1 - 1, 1, 2.0)
    xp.where(mask, True, 2), xp.where(odd, i1, 1j), xp.where(mask, f2, np.float32(1))
    xp.clip(i1, 2.5, 50), xp.clip(f4, np.float64(2), 9), xp.clip(u1, -5, 500), xp.clip(i2, u2, 9)
    xp.maximum(u1, 2.5), xp.minimum(b1, 0), xp.hypot(i1, 1), xp.copysign(i2, -1), xp.ldexp(f4, i1)
    xp.floor(i1), xp.ceil(b1), xp.trunc(u8), xp.rint(i2), xp.round(i1), xp.fabs(i1), xp.sign(u1)
    xp.square(b1), xp.reciprocal(i4), xp.absolute(b1), xp.conj(b1), xp.signbit(i1), xp.isnan(u1)
    xp.float_power(i1, 2), xp.float_power(f4, 2), 2**f4, 2.0**i1, np.int8(2) ** (u1 % 9)
    u1 == -1, u1 > -1, i1 != 200, i8 < 2**63, u8 >= -(2**70), -1 < u4, b1 < 2, f4 == 2**70
    x = i8 + 2**53; x == float(2**53), x > f8 + 2.0**53, f4 + 2**24 == 2**24 + 1
    f8 ** np.array(2, object), f4 ** xp.array([-1], "i4"), f4 ** xp.array([[2]], "f4")
    f4 += i8; i2 += i8 * 999; f2 *= f8; c8 /= f8; u1 += b1; f4, i2, f2, c8, u1
    xp.logical_and(f8 - 1, 2), xp.logical_or(i1 - 1, 0.0)
    xp.logical_xor(c8, odd), xp.logical_not(odd)
    xp.concatenate([i1, u1]), xp.stack([f2, i4])
    xp.result_type(i1 + 1, 1.0), xp.dot(i1, f4[:, None] > 0)
    (f8 / 3).astype("f2").astype("f8"), (i8 * 99).astype("i1") / 2, (f8 / 7).astype("u1") * f4
"""
GROUPS["integer"] = """
    a, b = pairs(limits("i1"), "i1"); a + b, a - b, a * b, a // b, a % b, xp.fmod(a, b), a / b
    a, b = pairs(limits("u8"), "u8"); a + b, a - b, a * b, a // b, a % b, a / b, a < b
    a, b = pairs(limits("i8")); xp.divmod(a, b), xp.gcd(a, b), xp.lcm(a, b), xp.maximum(a, b)
    a = cycle(limits("i8")); -a, abs(a), xp.sign(a), xp.square(a), ~a, xp.bitwise_count(a), a // -1
    a = cycle(limits("i4"), "i4"); a // 7, a % -7, a // -(2**31), a % 2, a // 1, 7 // a, -7 % a
    a, b = pairs([-128, -9, -1, 0, 1, 7, 8, 127], "i1"); a << b, a >> b, a & b, a | b, a ^ b
    u8 << 63, u8 << 64, (u2 * 999) >> u2, 1 << u4, -u1, 0 - u4, (u1 - 50) / 2
    (i1 - 50) ** 3, (i4 % 3 - 1) ** i4, i8**0, 0 ** (i8 - 1), u2**u2, (-2) ** i8
    a = cycle(limits("u8"), "u8"); a.astype("f4"), a.astype("f8"), a.astype("i1"), a.astype("f2")
    a, b = cycle([2**63, 1, 2**64 - 1], "u8"), cycle([-1, 1, 2**63 - 1]); a < b, b >= a, a != b
    a = cycle([2**53 + 1, 2**62 + 2**38 + 1]); a / 1, a.astype("f4"), a % 10
    a = cycle([2**53 + 1, 2**62 + 2**38 + 1]); a.max(), a.clip(0, 2**62)
    (f8 * -1.3).astype("i4"), (f4 * 2.6).astype("u1"), (f8 * 1e17).astype("u8"), odd.astype(bool)
    a, b = pairs([True, False]); a * b, a ^ b, a > b, xp.maximum(a, b), a % b, a**b, ~a & b
    a = u1.view(bool); a & b1, a == b1, a.astype("i1"), a.sum(), ~a, xp.where(a, 1, 0), a.argmax()
    xp.round(i8 * 5, -1), xp.diff(u1), xp.diff(b1), xp.ptp(i1 - 100), xp.clip(i4, 50, 3)
"""
GROUPS["floating"] = """
    a, b = pairs(EDGES); a + b, a - b, a * b, a / b, xp.divmod(a, b), a == b, a != b, a >= b
    a, b = pairs(EDGES[:-1], "f4"); xp.copysign(a, b), xp.nextafter(a, b), xp.heaviside(a, b), a % b
    a, b = pairs([*EDGES, 1.0, -1.0, 3.0, -3.0]); a**b, xp.hypot(a, b), xp.arctan2(a, b)
    odd**0, odd**2, odd**3, odd**-2, odd**0.5, odd**-0.5, 1**odd, 0**odd
    abs(odd), xp.sqrt(odd), xp.reciprocal(odd), xp.rint(odd), xp.ceil(odd / 3), xp.trunc(odd / 3)
    xp.isnan(odd), xp.isinf(odd), xp.isfinite(odd), xp.modf(odd), xp.frexp(odd), xp.spacing(odd)
    odd - odd, odd / odd, odd * 1, odd / 1, odd + -0.0, odd - 0.0, -(-odd), odd == odd
    odd ** xp.array([0.5]), xp.power(Odd, np.array([[0.5]])), (F8 * -0.0).sum(1, initial=-0.0)
    f8 / 3, f4 / 10, f8 * 0.1 + 0.2, (f8 + 1e16) - 1e16, f4 * 1e38 * 10 / 10, f8 // 0.1, f8 % 0.1
    x = cycle([-746.0, -745.0, -710.0, 1e-20, 709.7, 710.0, *EDGES]); xp.exp(x), xp.tanh(x)
    x = cycle([5e-324, 1e-310, 1.0, 1 + 2e-16, 1.7e308, *EDGES]); xp.log(x), xp.log1p(x)
    x = cycle([6e-8, 2049.0, 65504.0, 65519.9, 65520.0, 1e-8, *EDGES]); x.astype("f2")
    x = cycle([6e-8, 2049.0, 65504.0, 65519.9, 65520.0, 1e-8, *EDGES]); x.astype("f4")
    xp.array([1 + 2.0**-11 + 2.0**-30] * n).astype("f2"), f2 / 3 * 3, f2 * f2 * f2, f2 % 0.3
    xp.clip(odd, -1, 1), xp.clip(f8, nan, 5), xp.clip(odd, 1, nan)
    xp.maximum(odd, 1), xp.fmax(1, odd)
    xp.nan_to_num(odd), xp.nan_to_num(odd.astype("f4"), nan=1, posinf=2), xp.isclose(odd, odd[::-1])
    xp.round(odd, 1), xp.round(f8 / 40, 2)
    xp.round(f4 * 5, -1), xp.allclose(odd, odd, equal_nan=True)
    xp.ldexp(*pairs([1, -1080, 1030, 2**31 - 1], "i4")), xp.degrees(f8), xp.radians(f4)
"""
GROUPS["complex"] = """
    c16 + f8, c8 - 1j, -c16, c16.conj(), c16 * c16[::-1], c16 / c16[::-1], 1 / c8, abs(c8)
    a, b = pairs([1 + 2j, 1 + 3j, 0j, complex(nan, 1), complex(1, nan)]); a < b, a >= b, a == b
    a, b = pairs([1 + 2j, 2 + 0j, complex(nan, 1), complex(1, nan)]); xp.minimum(a, b)
    a, b = pairs([1 + 2j, 2 + 0j, complex(nan, 1), complex(1, nan)]); xp.fmax(a, b)
    z = cycle([complex(inf, nan), complex(0, -inf), 0j, 3 + 4j]); abs(z), xp.sign(z), xp.isinf(z)
    z = cycle([complex(inf, 1), complex(-0.0, 0), complex(nan, 0)]); z * 2, z + 1
    z = cycle([complex(inf, 1), complex(-0.0, 0), complex(nan, 0)]); z / 2, z.astype(bool)
    c16**2, c16**3, c8**-1, c16**0.5, c16**0, (c16 * 0) ** 2
    c16**1.5, 2**c8, f8**1j, c16 ** (c16 / 9), xp.float_power(c8, 0.3)
    z = c16 / abs(c16.real + 1); z**127, z**-300, z ** (i4 + 50), xp.float_power(z, 255), z**2**64
    z = c8 / 99; xp.power(z, u1 + 99, out=z), xp.power(1j, [100] * n)
    xp.exp(1j * f8), xp.log(-c16), xp.angle(c16), xp.rint(c8 / 2), xp.round(c16 / 7, 1)
    c8.sum(), c16.mean(), C16.max(0), c16.argmin(), C8.cumsum(1), (c16 * 0 + 1j).prod()  # approx
    c16.var(), C16.std(1), C16.var(1, dtype="c16"), xp.vdot(c16, c16), xp.linalg.norm(c16)  # approx
    Gaps.astype("c16").mean(1), xp.nansum(Gaps * 1j, 1), xp.count_nonzero(c8 - 3)
    c8.astype("f4"), c16.astype("c8"), f2.astype("c8"), c8.view("f4") * 2, c16.real * c16.imag
    y = c16 * 2; c16.real += c16.imag; c16 *= 1j; y, c16
"""
GROUPS["reduction"] = """
    [cube.sum(axis) for axis in (None, 0, 1, -1, (0, 1), (0, 2), (2, 1), (0, 1, 2))]
    [cube.T.max(axis, keepdims=True) for axis in (None, 1, (0, 2), ())]
    [(cube - 50).argmin(axis, keepdims=True) for axis in (None, 0, 1, 2)], cube.T.argmax()
    [x.sum(dtype=to) for x, to in [(f8 / 2, "i8"), (i8, bool), (u1, "f8"), (b1, "u1"), (i4, "u2")]]
    I1.prod(1), U1.prod(1, dtype="u1"), i8.prod(), B1.prod(0), F4.prod(1, initial=2), b1.max()
    I4.sum(0, initial=2.9), F8.max(1, initial=50), U1.min(0, initial=0), F8.min(initial=nan)
    I8.sum(0, where=Mask), I8.prod(1, where=[True, False, True]), I8.sum(where=False)
    F8.max(1, where=Mask, initial=9), Odd.min(1, where=Odd > 0, initial=inf), B1.all(1, where=Mask)
    Odd.any(1), Odd.all(0), (i8 == n).any(), (i1 > 0).all(), xp.any(F8 > 96, (0, 1), keepdims=True)
    Odd.max(1), Odd.argmax(1), Odd.argmin(0), Odd.sum(1), odd[:6].sum(), (f8 * -0.0).sum()
    xp.full(n, -inf).argmax(), xp.full(n, 255, "u1").argmin()
    xp.zeros(n, bool).argmax(), b1.argmin()
    I1.mean(0), b1.mean(), F4.mean(1, dtype="f8"), I4.mean(1, dtype="i4"), F2.mean(1)  # approx
    F8.mean(1, where=Mask), F8.var(0, where=Mask, ddof=1), I1.std(keepdims=True)  # approx
    F8.var(1, ddof=3), F8.var(1, ddof=0.5), xp.std(F8, 1, correction=1), F2.var(1)  # approx
    F8.var(1, mean=F8.mean(1, keepdims=True)), Odd.var(1), (f8 * 0 + 3).std()  # approx
    xp.nansum(Gaps, 0), xp.nanprod(Gaps, 1), xp.nansum(Gaps, where=Mask, initial=1), xp.nansum(i1)
    xp.nanmax(Gaps, 0), xp.nanmin(Gaps, 1, keepdims=True)
    xp.nanmax(Gaps, 0, initial=0), xp.nanmin(u1)
    xp.nanmean(Gaps, 0), xp.nanvar(Gaps, 1, ddof=1), xp.nanstd(Gaps, where=Mask)  # approx
    xp.nanargmax(gaps), xp.nanargmin(Gaps, 1, keepdims=True)
    xp.nancumsum(gaps), xp.nancumprod(Gaps, 1)
    xp.count_nonzero(odd), xp.count_nonzero(I1 - 1, 0)
    xp.count_nonzero(cube > 3, (0, 2), keepdims=True)
    (f4 / 3).cumsum(), F8.T.cumsum(), B1.cumsum(0), I1.cumprod(1, "i1"), odd.cumprod(), f2.cumsum()
    xp.cumulative_sum(I1, axis=0, include_initial=True), xp.ptp(F8, 0), xp.diff(F8, 2, 0, prepend=0)
    xp.average(F8, 1, [1, 2, 3]), xp.average(f8, weights=i4, returned=True)  # approx
    xp.median(F8, 1)  # approx
    out = F8[:, 0]; before = out + 1; F8.sum(1, out=out) is out, before, F8
    I1.sum(0, out=xp.zeros(3, "f4")), F8.argmax(0, out=xp.zeros(3, "i8")), F8.max(0, out=np.ones(3))
    I8.mean(1, out=F8[:, 1]), I8.cumsum(0, out=F4), B1.any(1, out=I1[:, 0])
    F8 / F8.sum(1, keepdims=True), (F8 - F8.max(0)).min(1), F8.max(1).sum(), F8.T.min(0).argmax()
"""
GROUPS["indexing"] = """
    (F8 * 2)[::-2, 1:][1:] + 1, (f8 + 1)[picks][mask] * 2, (F8 + 1)[Mask].sum()
    f8[picks] + i4[picks], f8[picks].sum(), i8[i8[i8 % 7] % 7], (f8 * 2)[f8.argsort(kind="stable")]
    y = f8[picks]; picks[:] = 0; f8[:] = 0; y
    y = f8[mask]; mask[:] = False; f8[:] = 0; y
    f8[mask] += 1; f8[~mask] *= i4[~mask]; f8[picks] -= 1; f8
    y = f8 * 2; y[y > 50] = 0; y[1::2] = -y[1::2]; y[0] = 5; y
    xp.take(F8, picks, mode="clip"), xp.take_along_axis(F8, I8 % 3, 1), xp.take(f8, mask)
    xp.where(F8 > 50), xp.flatnonzero(mask), xp.argwhere(Mask), xp.extract(mask, f8 + 1)
    xp.select([f8 < 3, mask], [i1, f4], -1), xp.choose(i8 % 2, [f8, 0]), xp.tril(F8), xp.roll(f8, 2)
    xp.r_[f8, 0, i1], xp.c_[f8, i4], xp.mgrid[:n, :2][1] + 1, xp.ogrid[:n, :2][0] * 2
"""
GROUPS["aliasing"] = """
    f8[:-1] += f8[1:]; i4[::-1] -= i4; f4[::2][:3] = f4[:3] + 1; f8, i4, f4
    f8 -= f8[0:1]; f4 /= f4.max(); i8 *= i8; f8, f4, i8
    F8 -= F8[:, :1]; F4[:, 0] = F4[:, 1] * F4[:, 0]; F8, F4
    y = f8 + 1; f8 += y; f8 += y; y -= f8; f8, y
    y = f8 + 1; z = y * 2; y += 1; w = y * 2; y *= 3; y, z, w
    y = f8 + 1; alias = y; y += 1; alias[0] = 0; y
    a, b = f8, i8 * 1.0; a[:], b[:] = b + a, a - b; a, b
    low = i8.view("i4")[:n]; y = i8 + 1; low += 1; xp.add(i4, 1, out=i4.view("f4")); y, i8, i4
    xp.add(i8.view("i4")[:n], 1, out=i8); xp.less(f8, 9, out=f8.view(bool)[:n]); i8, f8.view("i8")
    total = F8.sum(0); running = f8.cumsum(); F8[:] = 0; f8[:] = 0; total, running
    y = xp.where(mask, f8, 0); mask[:] = True; y
    zeros = xp.zeros(n); y = zeros + 1; zeros[1] = 5; y, zeros, xp.zeros(n)
    a, b = xp.divmod(i8, 7); a += 1; i8[:] = 0; a, b
    y = f8 + 1; xp.asarray(f8)[0] = xp.ravel(f8)[1] = xp.atleast_2d(f8)[0, 2] = 0; y, f8
    y = f8 + 1; xp.split(f8, [2])[1][:] = 0; z = f8 + 1; xp.flip(f8)[0] = 5; y, z, f8
    y = F8 + 1; xp.einsum("ij->ji", F8)[:] = 0; y, F8
    y = f8 + 1; xp.random.default_rng(0).shuffle(f8); z = f8 + 1; np.copyto(f8, 0); y, z
    y = odd + 1; xp.nan_to_num(odd, copy=False); y, odd
    y = f8 + 1; xp.median(f8, overwrite_input=True), y
    raw = np.asarray(f8)[1:]; y = f8 + 1; raw[:] = 0; del raw; z = f8 + 1; f8[:] = 3; y, z
    raw = np.arange(n + 1.0); a, b = xp.asarray(raw[1:]), xp.asarray(raw[:-1]); a += b; raw
    raw = np.ones(n); y = (f8 + 1) * raw + 1; total = xp.cumsum(raw); raw[:] = 0; y, total
    raw = np.zeros(n, "i8"); y = f8[raw]; z = xp.where(mask, raw, 1); raw += 1; y, z
    memory = bytearray(n); x = xp.frombuffer(memory, "u1"); y = x + 1; memory[0] = 9; y, x
    v = xp.lib.stride_tricks.sliding_window_view(f8, 3); y = v * 2; f8[:] = 0; y, v
    it = xp.nditer(f8, op_flags=["readwrite"]); y = f8 + 1; next(it)[...] = 0; y, f8
"""
GROUPS["layout"] = """
    v = cube.transpose(1, 2, 0); -v, v + v[0], v * xp.ones(v.shape)
    v = cube.transpose(1, 2, 0); xp.where(v > 3, v, 0), v.clip(3, 9)
    v = cube.T[::-1]; v + 1, v.copy(), v.copy("K"), v.astype("f4"), xp.array(v), xp.zeros_like(v)
    v = cube.T; v.max(1), v.min(0, keepdims=True), v.argmax(1), v.cumsum(2), v[v > 3], v.ravel("K")
    v = xp.broadcast_to(F8, (2, *F8.shape)); v + 1, v.copy("K"), v.astype("f4")
    v = xp.broadcast_to(F8, (2, *F8.shape)); v.max(0), v.argmax()
    F8[:, :1].T + F8[:, 1], F8.T[:1] * 2, F8[:, 1:2] + xp.asfortranarray(F8)
    (F8.T + 1).reshape(-1), (F8.T + 1).T.reshape(-1)
    (F8.T * 2).tobytes("A"), (F8.T + 1).flatten("K")
    y = F8.T + 1; y.reshape(-1)[0] = -1; y.T.reshape(-1)[1] = -2; y
    xp.ones((n, 2), order="F") + 1, xp.full((2, n), 3, order="F"), xp.ones_like(F8.T, order="C")
    out = xp.zeros((3, len(F8))).T; xp.add(F8, 1, out=out); f8[::-3] *= 2; out, f8
    x = I4.astype(">i4"); x += 1; x, -x, x + F4, x.max(0), x.cumsum(0), x[Mask], x.copy(), x == I4
    x = xp.zeros(n, "u1,f8")["f1"]; x[:] = f8; x *= 2; x + 1, x.max(), x[picks], x[mask]
    x = xp.zeros(16 * n + 4, "u1")[4:].view("c16"); x += c16; x - 1, x.real.max()
    x = xp.lib.stride_tricks.as_strided(f8, (n - 2, 3), (8, 8)); x + 1, x.max(1)
    xp.concatenate([F8.T, F8.T + 1]), xp.stack([F8.T, F8.T], -1)
    xp.diff(F8.T), xp.outer(f8, [1, 2])
"""
GROUPS["errors"] = """
    F8 + F8.T[:2]
    f8 == f8[1:]
    xp.where(mask[1:], f8, 0)
    xp.where(mask, f8)
    xp.clip(f8, f8[1:], 3)
    F8 @ F8[1:, :2].T
    xp.stack([f8, f8[1:] + 1])
    xp.concatenate([F8, f8])
    (f8 + 1).reshape(2, -1)
    xp.broadcast_to(f8, (n, 2))
    i1 * 128
    -1 + u8
    i8 & 2**63
    xp.maximum(u1, -1)
    xp.logical_and(f8, 2**63)
    f8 + 10**400
    xp.full(n, 300, "i1")
    -b1
    +b1
    xp.sign(b1)
    ~f8
    f8 & 1
    c8 // 2
    xp.floor(c8)
    xp.gcd(f8, 2)
    u8 | i8
    xp.ldexp(f8, 1.5)
    i8 ** (i8 - 2)
    i4 **= -1
    xp.power(i1, [-1])
    i8 /= 2
    f8 *= 1j
    b1 += 1
    u1 -= i1
    u1 += -1
    F8.sum((0, -2))
    F8.mean(-3)
    xp.array(2.5).mean(0)
    F8.max(1.0)
    F8.sum([0])
    F8.argmax((0, 1))
    F8.cumsum(2)
    F8[:, :0].argmin(1)
    F8.max(where=Mask)
    F8.sum(where=I1)
    F8.sum(where=mask)
    F8.sum(0, out=xp.zeros(2))
    F8.argmax(0, out=xp.zeros(3))
    U1.max(initial=-1)
    xp.var(F8, ddof=1, correction=1)
    xp.nanargmax(Gaps, 0)
    xp.zeros((n, -1))
    xp.ones((n, 2.0))
    xp.ones((2**40, 2**40))
    f8.astype("no such dtype")
    with xp.errstate(over="raise"): f4 * 1e38
    with xp.errstate(invalid="raise"): xp.sqrt(-f8)
    with xp.errstate(invalid="raise"): i8[:] = odd
    with xp.errstate(divide="raise"): i8 //= 0
    with xp.errstate(over="raise"): xp.full(n, 3e38, "f4").sum()
"""
CASES = {
    f"{group}: {source}": source + " # raises" * (group == "errors")
    for group, table in GROUPS.items()
    for source in lines(table)
}
# Each of these costs a few compiles. NDX_ENGINE=compiled makes `test_as_numpy` compile them all.
COMPILED = [f"{group}: {lines(table)[3]}" for group, table in GROUPS.items()]


@pytest.mark.parametrize("name", CASES)
def test_as_numpy(name):
    check(CASES[name], SMALL)
    check(CASES[name], LARGE)


@pytest.mark.parametrize("name", COMPILED)
def test_with_kernels_at_every_size(name, compiled, device):
    check(CASES[name], SMALL, pending=True)


def test_broadcast_like_keeps_the_dtype():
    got = nd.broadcast_like(nd.zeros((2, 1), "f4"), nd.ones((2, 2), "i4"))
    np.testing.assert_array_equal(np.asarray(got), np.zeros((2, 2), "f4"), strict=True)
