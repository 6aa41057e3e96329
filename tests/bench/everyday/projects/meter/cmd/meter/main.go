// Command meter prints the bill for the readings on standard input.
package main

import (
	"fmt"
	"log"
	"os"

	"example.com/meter"
)

func main() {
	log.SetFlags(0)
	readings, err := meter.Load(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	span, err := readings.Span()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(meter.NewBill(span, meter.Standard).Render())
}
