package core

import (
	"reflect"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// SchemaOf derives a tool's schema from its arguments, so that the two cannot
// drift apart. A field is required unless it is omitempty. The tags desc and
// enum describe it, and desc:"-" keeps it from models.
func SchemaOf[Args any]() *frame.Schema { return schemaOf(reflect.TypeFor[Args]()) }

func schemaOf(t reflect.Type) *frame.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Bool:
		return &frame.Schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &frame.Schema{Type: "integer"}
	case reflect.Float64:
		return &frame.Schema{Type: "number"}
	case reflect.Slice:
		return &frame.Schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Struct:
		return objectSchema(t)
	case reflect.String:
		return &frame.Schema{Type: "string"}
	default:
		panic("a tool's arguments cannot hold a " + t.String())
	}
}

func objectSchema(t reflect.Type) *frame.Schema {
	object := &frame.Schema{Type: "object", Properties: map[string]*frame.Schema{}}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || field.Tag.Get("desc") == "-" {
			continue
		}
		property := schemaOf(field.Type)
		property.Description = field.Tag.Get("desc")
		values := field.Tag.Get("enum")
		if values != "" {
			property.Enum = strings.Split(values, ",")
		}
		object.Properties[name] = property
		if options != "omitempty" {
			object.Required = append(object.Required, name)
		}
	}
	return object
}
