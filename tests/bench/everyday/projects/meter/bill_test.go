package meter

import "testing"

func TestEnergyCost(t *testing.T) {
	for kwh, want := range map[int]int{0: 0, 200: 5000, 300: 8200} {
		if got := Standard.EnergyCost(kwh); got != want {
			t.Errorf("EnergyCost(%d) = %d, want %d", kwh, got, want)
		}
	}
}

func TestBillTotal(t *testing.T) {
	period, err := sample(t).Between(day(1, 1), day(1, 11))
	if err != nil {
		t.Fatal(err)
	}
	if got := FormatCents(NewBill(period, Standard).Total()); got != "$43.58" {
		t.Errorf("total = %s, want $43.58", got)
	}
}
