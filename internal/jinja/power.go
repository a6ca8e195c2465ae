package jinja

import (
	"math"
	"math/big"
)

// Go's Pow and Log can be off in the last digit, where Python's are not: `27 | root(3) | int` must be 3.

const powerCost = 500 // in steps

func precise(f float64) *big.Float { return big.NewFloat(f).SetPrec(128) }

func rounded(f *big.Float) float64 {
	nearest, _ := f.Float64()
	return nearest
}

// isOrdinary reports whether f is positive, finite, and has all its digits.
func isOrdinary(f float64) bool { return f > 1e-300 && f <= math.MaxFloat64 }

// logarithm takes an ordinary number.
func logarithm(x float64) *big.Float {
	// ln f = 2 (z + z³/3 + z⁵/5 …), with z = (f-1)/(f+1), which is at most a third here.
	series := func(f float64) *big.Float {
		z := precise(0).Quo(precise(f-1), precise(0).Add(precise(f), precise(1)))
		sum, term, square := precise(0), precise(0).Add(z, z), precise(0).Mul(z, z)
		for n := 1.0; n < 70; n += 2 {
			sum.Add(sum, precise(0).Quo(term, precise(n)))
			term.Mul(term, square)
		}
		return sum
	}
	fraction, exponent := math.Frexp(x)
	whole := precise(0).Mul(series(2), precise(float64(exponent-1)))
	return whole.Add(whole, series(2*fraction))
}

func power(x, y float64) float64 {
	near := math.Pow(x, y)
	if !isOrdinary(x) || !isOrdinary(near) || math.IsInf(y, 0) || math.IsNaN(y) {
		return near
	}
	missing := precise(0).Mul(precise(y), logarithm(x))
	return near + near*rounded(missing.Sub(missing, logarithm(near)))
}
